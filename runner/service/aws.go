package service

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tongs/tongs/internal/lazy"
)

// headFields returns those of a request's query and headers. AWS's JSON APIs have in
// X-Amz-Target what its other APIs call Action, so one rule serves both.
func headFields(u *url.URL, header http.Header) []field {
	fields := formFields(u.RawQuery)
	for name, values := range header {
		for _, value := range values {
			fields = append(fields, field{name, value})
		}
	}
	for _, target := range valuesOf(fields, "X-Amz-Target") {
		fields = append(fields, field{"Action", target[strings.LastIndex(target, ".")+1:]})
	}
	return fields
}

// namesAction reports whether a request has the parameter by which AWS's APIs act, on a GET too.
func (q *inquiry) namesAction() bool {
	return valuesOf(q.inHead, "Action") != nil || valuesOf(q.inHead, "Operation") != nil
}

var tableRead = lazy.Regexp(`^((Batch|Transact)?GetItems?|Query|Scan|DescribeTable|ListTables)$`)

// readsTable reports whether a request is one of DynamoDB's reads, which are sent as POST.
// Another API might act on the body, whatever the header says.
func (q *inquiry) readsTable(api string) bool {
	actions := valuesOf(q.inHead, "Action")
	return api == "dynamodb" && q.method == http.MethodPost && q.url.RawQuery == "" && q.Header.Get("X-Amz-Target") != "" &&
		len(actions) == 1 && tableRead().MatchString(actions[0])
}

// bucketHost captures what follows the bucket in a host's name.
var bucketHost = lazy.Regexp(`(?i)(\.s3(?:[.-](?:dualstack\.)?[a-z0-9-]+)?\.amazonaws\.com(?:\.cn)?)$`)

// AdmitCopy refuses a request that has S3 copy an object which the service may not GET.
func (s Service) AdmitCopy(u *url.URL, header http.Header) error {
	for _, source := range valuesOf(headFields(u, header), "X-Amz-Copy-Source") {
		from := &url.URL{Scheme: u.Scheme, Host: u.Host}
		source = strings.TrimPrefix(strings.NewReplacer("%2F", "/", "%2f", "/").Replace(source), "/")
		if domain := bucketHost().FindStringSubmatch(u.Host); domain != nil {
			from.Host, source, _ = strings.Cut(source, "/")
			from.Host += domain[1]
		}
		err := setPathAndQuery(from, "/"+source)
		if err == nil {
			_, err = s.Admit(http.MethodGet, from)
		}
		if err != nil {
			return fmt.Errorf("the source of the copy: %w", err)
		}
	}
	return nil
}
