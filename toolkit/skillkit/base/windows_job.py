"""A Windows job object, which holds a process and all that it starts. Windows ends them if skillkit is killed."""

import sys

CREATE_SUSPENDED = 0x4

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _KILL_ON_JOB_CLOSE = 0x2000
    _EXTENDED_LIMIT_INFORMATION = 9
    _PROCESS_ALL_ACCESS = 0x1FFFFF

    class _BasicLimits(ctypes.Structure):
        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set_sizes", ctypes.c_size_t * 2),
            ("active_processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("priorities", wintypes.DWORD * 2),
        )

    class _ExtendedLimits(ctypes.Structure):
        _fields_ = (("basic", _BasicLimits), ("io_counters", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE

    def _checked(result: int | None) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    class Job:
        def __init__(self) -> None:
            self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            limits = _ExtendedLimits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE))
            pointer, size = ctypes.byref(limits), ctypes.sizeof(limits)
            _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMIT_INFORMATION, pointer, size))

        @classmethod
        def adopt_and_resume(cls, pid: int) -> "Job":
            """Put a process that was started suspended in a new job, and let it run."""
            job = cls()
            process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_PROCESS_ALL_ACCESS, False, pid)))
            try:
                _checked(_kernel.AssignProcessToJobObject(job._handle, process))
                ctypes.WinDLL("ntdll").NtResumeProcess(process)
            finally:
                _kernel.CloseHandle(process)
            return job

        def end(self) -> None:
            _kernel.TerminateJobObject(self._handle, 1)
            _kernel.CloseHandle(self._handle)
