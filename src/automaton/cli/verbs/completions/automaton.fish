# Completion of automaton for fish.
function __automaton_complete
    set -l typed (commandline -opc)
    set -l last (commandline -ct)
    set -l found (automaton --completion fish --complete -- $typed[2..-1] "$last" 2>/dev/null)
    if test "$found[1]" = :files
        __fish_complete_path "$last"
    else
        string join \n -- $found
    end
end
complete -c automaton -f -a '(__automaton_complete)'
