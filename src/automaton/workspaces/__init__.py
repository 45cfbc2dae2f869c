"""Running a loop's commands on a commit: where, in which sandbox, and with what environment."""
