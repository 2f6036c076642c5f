// Logs keeps secrets out of a host's own logs. Nothing is held back, so no line is lost
// when the program exits.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"

	"github.com/tongs/tongs/mask"
)

func main() {
	if err := run(os.Stdout, rand.Text()); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, key string) error {
	sanitizer := mask.New() // in a host, the runner's, which learns each secret that it uses
	if err := sanitizer.Learn("billing", key); err != nil {
		return err
	}

	logger := slog.New(mask.LogHandler(sanitizer, slog.NewJSONHandler(out, nil)))
	logger.Error("the call failed", "status", 401, "err", fmt.Errorf("bad key %s", key))

	// For any logger that writes a record at a time.
	log.New(mask.Records(sanitizer, out), "", 0).Println("retrying with", key)
	return nil
}
