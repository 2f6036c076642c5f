// Probe is a command for an agent to run, on any system. It prints its
// environment or, given a file's name, repeats $TOKEN until that file exists.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

func main() {
	if len(os.Args) == 1 {
		fmt.Println(strings.Join(os.Environ(), "\n"))
		return
	}
	for range 600 {
		fmt.Print(os.Getenv("TOKEN"), " ")
		if _, err := os.Stat(os.Args[1]); err == nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	os.Exit(1)
}
