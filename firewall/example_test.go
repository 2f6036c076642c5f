package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask"
)

func Example() {
	dir, _ := os.MkdirTemp("", "project")
	defer func() { _ = os.RemoveAll(dir) }()
	setting := []byte("DATABASE_URL=postgres://app:" + testsecret.New("db") + "@db/app\n")
	_ = os.WriteFile(filepath.Join(dir, "start.sh"), setting, 0o600)
	_ = os.WriteFile(filepath.Join(dir, ".env"), setting, 0o600)

	guard, err := firewall.New(mask.New(), firewall.Config{Workspace: dir})
	if err != nil {
		log.Print(err)
		return
	}
	page, _ := guard.Read(context.Background(), firewall.Request{Path: "start.sh"})
	fmt.Print(page.Content)
	_, err = guard.Read(context.Background(), firewall.Request{Path: ".env"})
	fmt.Println(errors.Is(err, firewall.ErrBlocked))
	// Output:
	// DATABASE_URL=postgres://app:[hidden:url-password]@db/app
	// true
}
