package envimport

import (
	"io/fs"
	"os"
)

// copyOwner leaves a file the permissions that it inherits from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
