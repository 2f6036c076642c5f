package service

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/tongs/tongs/audit/flow"
)

// ClassifySocket is [Service.Classify] for the GET that opens a WebSocket. Its messages are not
// judged, and may do what a POST there could. So unless a rule for the GET gives an effect, it is
// a write, or critical if that POST is. Only a read may go where the allow list has no POST.
func (s Service) ClassifySocket(u *url.URL) (flow.Policy, error) {
	p := s.classify(http.MethodGet, u, Evidence{}, max(flow.Write, s.Classify(http.MethodPost, u, Evidence{}).Effect))
	if _, err := s.Admit(http.MethodPost, u); err != nil && p.Effect > flow.Read {
		return p, fmt.Errorf(`a WebSocket can write, so it needs POST to be allowed too, or a route with effect = "read": %w`, err)
	}
	return p, nil
}
