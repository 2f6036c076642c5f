package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killedCode is the exit code of a killed process: what SIGKILL gives elsewhere.
const killedCode = 128 + 9

// A tree is a job object. Windows ends its processes when the last handle
// closes, so they also die with Tongs.
type tree struct {
	cmd     *exec.Cmd
	job     windows.Handle
	waitErr error
}

func startTree(cmd *exec.Cmd) (_ *tree, err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	defer func() {
		if err != nil {
			_ = windows.CloseHandle(job) // the first error says more
		}
	}()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, fmt.Errorf("set up a job object: %w", err)
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// Suspended, it cannot start a child before it is in the job.
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if err := enlist(job, uint32(cmd.Process.Pid)); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait() // the first error says more
		return nil, fmt.Errorf("put the command in a job object: %w", err)
	}
	return &tree{cmd: cmd, job: job}, nil
}

// enlist puts a suspended process in job and lets it run.
func enlist(job windows.Handle, pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	if err := errors.Join(windows.AssignProcessToJobObject(job, process), windows.CloseHandle(process)); err != nil {
		return err
	}
	// os/exec keeps no handle to the first thread, so it has to be looked up.
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil; err = windows.Thread32Next(threads, &entry) {
		if entry.OwnerProcessID != pid {
			continue
		}
		thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
		if err != nil {
			return err
		}
		_, err = windows.ResumeThread(thread)
		return errors.Join(err, windows.CloseHandle(thread))
	}
	return err
}

func (t *tree) awaitLeader()   { t.waitErr = t.cmd.Wait() }
func (t *tree) release() error { return errors.Join(t.waitErr, windows.CloseHandle(t.job)) }

func (t *tree) alive() bool {
	var info struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil)
	return err != nil || info.active > 0
}

// terminate kills, as Windows has no way to ask any process to end.
func (t *tree) terminate() bool { return t.kill() }

// kill reports whether anything is left to end.
func (t *tree) kill() bool {
	_ = windows.TerminateJobObject(t.job, killedCode) // alive shows whether it worked
	return t.alive()
}
