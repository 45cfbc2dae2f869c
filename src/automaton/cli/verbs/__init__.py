"""The verbs, by the module that has them. Only the one that is asked for is imported."""

VERBS = {
    "setup": "create-loop list-templates configure-loop trust-loop delete-loop",
    "scheduling": "install-schedule uninstall-schedule",
    "control": "pause-loop resume-loop stop-loop",
    "history": "log show scores dashboard",
    "measuring": "report remeasure",
    "deciding": "apply drop rollback",
    "steering": "add-task tasks drop-task add-idea add-note notes drop-note",
    "data": "snapshot-data restore-data",
    "failures": "report-failure report-success failures",
    "healing": "supervise heal",
    "upkeep": "doctor tour notify update uninstall",
    "about": "help version",
    "completion": "completion",
    "status": "status",
    "judge": "judge",
    "sharing": "share-loop",
    "tick": "tick",
    "run": "run",
}
