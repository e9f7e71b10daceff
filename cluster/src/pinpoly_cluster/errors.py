"""pinpoly's exit statuses, and the errors that end a run with one."""

DONE, FAILED, WRONG_USAGE, SOME_FILES_FAILED = range(4)


class JobError(Exception):
    status = FAILED


class UsageError(JobError):
    status = WRONG_USAGE
