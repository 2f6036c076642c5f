//go:build integration

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/tongs/tongs/internal/test/testdb"
)

// In Redis, the same records are the fields TABLE/KEY of the hash tongs:state.
func TestOldGateStateOpensInRedis(t *testing.T) {
	t.Parallel()
	u, server := oldUser(t), testdb.Start(t, testdb.Redis, testdb.Options{})
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Username: server.AdminUser, Password: server.AdminPassword})
	for _, name := range u.files("gate/*/*.json") {
		field := filepath.Base(filepath.Dir(name)) + "/" + strings.TrimSuffix(filepath.Base(name), ".json")
		must(t, client.HSet(t.Context(), "tongs:state", field, read(t, name)).Err())
	}
	must(t, client.Close())
	requests := storedRequests(t, u)
	must(t, os.RemoveAll(filepath.Join(u.home, "gate")))

	u.run(server.AdminPassword, binary(t, "tongs"), "secret", "set", "redis")
	u.configure(read(t, filepath.Join(u.home, "config.toml")) +
		fmt.Sprintf("[state]\nurl = 'redis://%s@%s'\npassword = 'local://redis'\n", server.AdminUser, server.Addr))
	checkOldGateState(t, u, requests)
}
