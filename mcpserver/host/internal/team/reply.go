package team

import (
	"net/http"
	"sync/atomic"
	"time"
)

// A reply gives each write its own time, where one deadline would bound the call.
// Setting a deadline fails only on a connection that is gone, as the write then does.
type reply struct {
	http.ResponseWriter
	control *http.ResponseController
	begun   atomic.Bool
}

func newReply(w http.ResponseWriter) *reply {
	r := &reply{ResponseWriter: w, control: http.NewResponseController(w)}
	r.rest()
	return r
}

func (r *reply) hurry() { _ = r.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }
func (r *reply) rest()  { _ = r.control.SetWriteDeadline(time.Time{}) }

func (r *reply) WriteHeader(status int) {
	r.begun.Store(true)
	r.ResponseWriter.WriteHeader(status)
}

func (r *reply) Write(p []byte) (int, error) {
	r.begun.Store(true)
	r.hurry()
	defer r.rest()
	return r.ResponseWriter.Write(p)
}

// FlushError is what [http.ResponseController] looks for.
func (r *reply) FlushError() error {
	r.begun.Store(true)
	r.hurry()
	defer r.rest()
	return r.control.Flush()
}

// finish tells a client whose call was ended for a cause. A stream that just stopped
// would leave it waiting for a result.
func (r *reply) finish(cause error) {
	r.hurry()
	switch {
	case cause == nil:
	case r.begun.Load():
		panic(http.ErrAbortHandler)
	default:
		refuse(r.ResponseWriter, cause)
	}
}
