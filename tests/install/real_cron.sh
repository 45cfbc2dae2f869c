#!/bin/sh
# Runs as root in namespaces of its own, where the machine's tables, users and homes are covered.
set -eu
upstream=$1 scratch=$2
for folder in /var/spool/cron /etc/cron.d /home; do mount -t tmpfs -o mode=755 none "$folder"; done
touch "$scratch/crontab"
{ cat /etc/passwd && echo 'visitor:*:54321:54321::/home/visitor:/bin/sh'; } >"$scratch/passwd"
{ cat /etc/group && echo 'visitor:*:54321:'; } >"$scratch/group"
for file in crontab passwd group; do mount --bind "$scratch/$file" "/etc/$file"; done
install -d -m 1730 -g crontab /var/spool/cron/crontabs
install -d /home/visitor
cp -r "$upstream" /home/visitor/download
chown -R visitor: /home/visitor

cat >/home/as-visitor.sh <<'SCRIPT'
set -eu
export HOME=/home/visitor
PATH=$HOME/.local/bin:/usr/bin:/bin
cd
printf 'MAILTO = ""\n# mine\n' | crontab -
sh -s -- --repo download <download/install.sh
automaton --pause-loop self-improvement
cp -r download/templates/tour '100% done'
cd '100% done'
git init -q && git add . && git -c user.name=V -c user.email=v@example.com commit -qm Start
automaton --create-loop tidy --from-template lint --trust
automaton --install-schedule tidy --interval 60 --scheduler cron
for _ in $(seq 150); do
    grep -q landed .automaton/loops/tidy/.state.log && break
    sleep 2
done
automaton --status
git log -1 automaton/tidy
crontab -l
SCRIPT

# The daemon locks a file in /run, and names are looked up through files that may lie there.
cp -L /etc/resolv.conf "$scratch/resolv.conf"
resolver=$(realpath /etc/resolv.conf)
mount -t tmpfs none /run
[ -e "$resolver" ] || install -D -m 644 "$scratch/resolv.conf" "$resolver"
cron -f &
setpriv --reuid visitor --regid visitor --clear-groups sh /home/as-visitor.sh
