package proc

import (
	"bytes"
	"iter"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A process is what /proc said at one moment. Ids are reused, but an id and a
// start time together name one process.
type process struct {
	pid, parent, group, session int
	start                       uint64 // clock ticks since boot
	dead                        bool   // only waits to be reaped
	busy                        bool   // running, or waiting for a disk
}

// processes yields every process. One that forks and exits during the walk
// leaves a child that the listing lacks, so it lists again until nothing is new.
func processes() iter.Seq[process] {
	const maxListings = 8 // a busy machine always has something new
	return func(yield func(process) bool) {
		seen := map[int]bool{}
		for range maxListings {
			before := len(seen)
			for _, name := range listProc() {
				pid, err := strconv.Atoi(name)
				if err != nil || seen[pid] {
					continue
				}
				seen[pid] = true
				if p, ok := readProcess(pid); ok && !yield(p) {
					return
				}
			}
			if len(seen) == before {
				return
			}
		}
	}
}

func listProc() []string {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // a part is better than nothing
	return names
}

// readProcess is called for every process on the machine after every command,
// so it makes three system calls where os.ReadFile makes ten.
func readProcess(pid int) (process, bool) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return process{}, false
	}
	var buf [1024]byte
	n, err := unix.Read(fd, buf[:])
	_ = unix.Close(fd) // nothing was written
	if err != nil {
		return process{}, false
	}
	return parseStat(pid, buf[:n])
}

// parseStat reads the format of proc_pid_stat(5), whose field numbers it uses.
func parseStat(pid int, stat []byte) (process, bool) {
	// Field 2 is the program's name, which may hold spaces and parentheses.
	stat = stat[bytes.LastIndexByte(stat, ')')+1:]
	var fields [23][]byte
	next := 3
	for field := range bytes.FieldsSeq(stat) {
		fields[next] = field
		if next++; next == len(fields) {
			break
		}
	}
	ok := true
	number := func(field int) uint64 {
		n, err := strconv.ParseUint(string(fields[field]), 10, 64)
		ok = ok && err == nil
		return n
	}
	state := string(fields[3])
	p := process{
		pid: pid, parent: int(number(4)), group: int(number(5)), session: int(number(6)), start: number(22),
		// A process whose first thread has ended shows as a zombie while the rest run on.
		dead: (state == "Z" || state == "X") && number(20) <= 1,
		busy: state == "R" || state == "D",
	}
	// Session 0 holds the kernel's threads and visitors from another namespace.
	// No descendant of a session's leader can be in it.
	return p, ok && p.session != 0
}

// hasVariable reports whether p was started with entry in its environment.
func (p process) hasVariable(entry []byte) (found bool) {
	// In the middle of exec the environment reads as empty, and a daemon is
	// often just there when the command that launched it exits.
	within(50*time.Millisecond, func() bool {
		env, err := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/environ")
		now, ok := readProcess(p.pid)
		if err != nil || !ok || now.start != p.start {
			return true
		}
		found = bytes.Contains(env, entry)
		settled := len(env) > 0 || !p.busy && !now.busy
		p = now
		return settled
	})
	return found
}

// signal reaches p, and never a later owner of its id: FindProcess takes a
// pidfd (Linux 5.3 and later), and the start time then shows whose it is.
func (p process) signal(sig syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	if now, ok := readProcess(p.pid); ok && now.start == p.start {
		_ = handle.Signal(sig) // the next look shows whether it worked
	}
	_ = handle.Release()
}
