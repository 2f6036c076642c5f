package process

import "golang.org/x/sys/unix"

func lookUp(pid int) (info, bool) {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return info{}, false
	}
	return info{unix.ByteSliceToString(p.Proc.P_comm[:]), int(p.Eproc.Ppid), uint64(p.Proc.P_starttime.Nano())}, true
}

func running() (pids []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // then none is known
	for _, p := range all {
		pids = append(pids, int(p.Proc.P_pid))
	}
	return pids
}
