"""The routes of two other research servers, so that their clients can call this one."""
