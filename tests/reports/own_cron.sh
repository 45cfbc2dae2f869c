#!/bin/sh
# Runs a command and then the real daemon, in namespaces where the machine's tables are covered.
set -eu
scratch=$1
shift
for folder in /var/spool/cron /etc/cron.d /run; do mount -t tmpfs -o mode=755 none "$folder"; done
touch "$scratch/crontab"
mount --bind "$scratch/crontab" /etc/crontab
install -d -m 1730 -g crontab /var/spool/cron/crontabs
"$@"
exec /usr/sbin/cron -f
