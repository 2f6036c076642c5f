//go:build integration

package testvault_test

import (
	"testing"
	"time"

	"github.com/tongs/tongs/internal/test/testvault"
)

// Other tests conclude from these counts and logins, so each must be able to say both yes and no.
func TestObservations(t *testing.T) {
	s := testvault.Start(t, testvault.Options{TLS: true})
	path := s.Database(t, "app", time.Minute, time.Hour)
	if reads, leases := s.Reads(t, path), s.Leases(t, path); reads != 0 || leases != 0 {
		t.Errorf("at first: %d reads, %d leases", reads, leases)
	}
	leased, err := s.Root.Logical().Read(path)
	if err != nil {
		t.Fatal(err)
	}
	s.Seal(t)
	s.Unseal(t)
	if reads, leases := s.Reads(t, path), s.Leases(t, path); reads != 1 || leases != 1 {
		t.Errorf("after a read: %d reads, %d leases", reads, leases)
	}
	username, password := leased.Data["username"].(string), leased.Data["password"].(string)
	if !s.CanLogIn(t, username, password) || s.CanLogIn(t, username, "wrong") {
		t.Error("PostgreSQL does not tell the leased password from another")
	}
}
