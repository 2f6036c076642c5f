package byterange_test

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/runner/internal/byterange"
)

func TestOnlyAByteRangeCounts(t *testing.T) {
	for header, want := range map[string]bool{
		"X-Ms-Range: bytes=0-1": true, "x_ms_range: BYTES 0-1": true, "Request-Range: 0-1": true, "X-Range: 5-": true,
		"X-Range: -5": true, "X-Range: octets = 0 - 1": true, "X-Range: 0-1,5-6": true, "X-Range: 7d|bytes=0-1": true,
		"X-Amz-Copy-Source-Range: bytes=0-1": true,

		"X-Date-Range: 7d": false, "X-Date-Range: -7d": false, "X-Date-Range: 2024-01-01/2024-02-01": false,
		"X-Date-Range: 2024-01-01,2024-02-01": false, "X-Ip-Range: 10.0.0.1-10.0.0.9": false,
		"Content-Range: bytes 0-1/2": false, "If-Range: \"0-1\"": false, "X-Orange: 0-1": false,
	} {
		name, values, _ := strings.Cut(header, ": ")
		if got := byterange.IsVendors(name, strings.Split(values, "|")); got != want {
			t.Errorf("%s: got %t", header, got)
		}
	}
}
