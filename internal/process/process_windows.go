package process

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func lookUp(pid int) (info, bool) {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return info{}, false
	}
	defer windows.CloseHandle(h)
	var (
		created, exited, kernel, user windows.Filetime
		basic                         windows.PROCESS_BASIC_INFORMATION
		path                          = make([]uint16, windows.MAX_LONG_PATH)
		size                          = uint32(len(path))
	)
	if windows.GetProcessTimes(h, &created, &exited, &kernel, &user) != nil ||
		windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil ||
		windows.QueryFullProcessImageName(h, 0, &path[0], &size) != nil || basic.ExitStatus != windows.STATUS_PENDING {
		return info{}, false
	}
	return info{filepath.Base(windows.UTF16ToString(path)), int(basic.InheritedFromUniqueProcessId), uint64(created.Nanoseconds())}, true
}

func running() (pids []int) {
	all := make([]uint32, 1<<16)
	var size uint32
	_ = windows.EnumProcesses(all, &size) // then none is known
	for _, pid := range all[:size/4] {
		pids = append(pids, int(pid))
	}
	return pids
}
