package proc

import (
	"fmt"
	"path/filepath"
	"strings"
)

// checkBatch refuses arguments that would let a batch file's caller run other
// commands. Windows passes them through cmd.exe, where no quoting is safe.
//
// Windows has many spellings of a file's name ("x.bat. ", "x.bat::$DATA"), so
// whatever is not plainly a program counts as a batch file.
func checkBatch(path string, args []string) error {
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".exe" || ext == ".com" {
		return nil
	}
	for i, arg := range args {
		special := "\"%!^&|<>\r\n"
		if i > 0 { // the file itself may be in "Program Files (x86)"
			special += "()"
		}
		if strings.ContainsAny(arg, special) {
			// The argument may hold a secret, so not even the character is named.
			return fmt.Errorf(`%s is a batch file, and cmd.exe would interpret argument %d: leave out line breaks and " %% ! ^ & | < > ( ), or pass the value in a variable or a file`, filepath.Base(path), i)
		}
	}
	return nil
}
