<#
.SYNOPSIS
Installs Automaton. This script finds Python and clones; the program in the clone does the rest.

.EXAMPLE
.\install.ps1 [-Repo URL] [-Agent NAME] [-NoLoop] [-Skill] [-Tour]

.EXAMPLE
$env:AUTOMATON_REPO = 'URL'; irm ADDRESS/install.ps1 | iex
#>

# One block: a download that is cut short does not parse, and nothing leaks into the caller.
# It fails by `throw`, because under `iex` an `exit` would close the caller's shell.
try { & {
    [CmdletBinding(PositionalBinding = $false)]
    param(
        [string]$Repo = $env:AUTOMATON_REPO,
        [string]$Agent = '',
        [switch]$NoLoop,
        [switch]$Skill,
        [switch]$Tour,
        [switch]$Update
    )
    $ErrorActionPreference = 'Continue'
    $PSNativeCommandUseErrorActionPreference = $false
    $bootstrap = 'src/automaton/install/bootstrap.py'

    function Test-Program($name) {
        [bool](Get-Command $name -CommandType Application -ErrorAction Ignore)
    }

    function Find-Python {
        # Each is tried, because Windows has a python.exe that only advertises the Store.
        $commands = 'py -3', 'python', 'python3', 'uv run --quiet --no-project --python >=3.11 python'
        foreach ($command in $commands) {
            $program, $options = $command -split ' '
            if (-not (Test-Program $program)) { continue }
            & $program $options -c 'import sys; sys.exit(sys.version_info < (3, 11))' *>$null
            if ($LASTEXITCODE -eq 0) { return $program, $options }
        }
        throw 'There is no Python 3.11 or newer. Install one: winget install Python.Python.3.13'
    }

    function Remove-Folder($folder) {
        Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction Ignore
    }

    function New-Clone($source, $clone) {
        if (-not $source -and $PSScriptRoot -and (Test-Path -LiteralPath "$PSScriptRoot/.git")) {
            $source = $PSScriptRoot
        }
        if (-not $source) {
            throw 'There is nothing to install from. Pass -Repo URL, set $env:AUTOMATON_REPO, ' +
            'or run install.ps1 inside a clone of Automaton.'
        }
        if (Test-Path -LiteralPath $clone) {
            throw "$clone is in the way: it is not a clone of Automaton. " +
            'Move it aside, or set $env:AUTOMATON_HOME to another folder.'
        }
        $draft = "$clone.new.$PID"
        try {
            Write-Host "Cloning $source"
            git clone --quiet --no-hardlinks -c core.autocrlf=false -c core.longpaths=true '--' $source $draft
            if ($LASTEXITCODE -ne 0) {
                throw "$source cannot be cloned. Check the address, the network and the free space."
            }
            if (-not (Test-Path -LiteralPath "$draft/$bootstrap")) {
                throw "$source is not Automaton. Check the address."
            }
            # Unlike Move-Item, this cannot put the clone inside one that another installer has made.
            try { [IO.Directory]::Move($draft, $clone); return $true }
            catch { if (Test-Path -LiteralPath "$clone/.git") { return $false } else { throw } }
        }
        finally { Remove-Folder $draft }
    }

    if (-not (Test-Program git)) { throw 'git is not installed. Install it: winget install Git.Git' }
    $python, $options = Find-Python
    $clone = if ($env:AUTOMATON_HOME) { $env:AUTOMATON_HOME } else { Join-Path $HOME '.automaton' }
    $clone = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($clone)
    $cloned = -not (Test-Path -LiteralPath "$clone/.git") -and (New-Clone $Repo $clone)

    $arguments = @("--repo=$Repo", "--agent=$Agent")
    if ($NoLoop) { $arguments += '--no-loop' }
    if ($Skill) { $arguments += '--skill' }
    if ($Tour) { $arguments += '--tour' }
    if ($Update) { $arguments += '--update' }
    & $python $options -I -B "$clone/$bootstrap" $arguments
    if ($LASTEXITCODE -ne 0) {
        if ($cloned -and -not (Test-Path -LiteralPath "$clone/releases/current")) {
            Remove-Folder $clone
        }
        throw 'Automaton was not installed. The cause is above.'
    }
} @args }
# Left uncaught, a wrong option would end the script with exit code 0.
catch { throw }
