package process

import (
	"os"
	"strconv"
	"strings"
)

func lookUp(pid int) (info, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	text := string(stat)
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	const state, parent, start = 0, 1, 19
	if err != nil || len(fields) <= start || fields[state] == "Z" {
		return info{}, false
	}
	p := info{name: text[open+1 : end]}
	p.parent, _ = strconv.Atoi(fields[parent]) // the kernel writes numbers
	p.start, _ = strconv.ParseUint(fields[start], 10, 64)
	return p, true
}

func running() (pids []int) {
	entries, _ := os.ReadDir("/proc") // then none is known
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
