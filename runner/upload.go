package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
)

const (
	maxFiles = 100
	// A file is searched before it is sent, and must not change in between. So each block
	// of it is sent only if it still has the digest that it had then.
	blockSize = 1 << 20
)

// A checkedFile is one of the workspace's that holds no secret.
type checkedFile struct {
	workspace workspace.Workspace
	name      string
	size      int64
	digests   [][sha256.Size]byte
	block     []byte // the start of the last one
}

func (f *checkedFile) Write(p []byte) (int, error) {
	f.size += int64(len(p))
	for f.block = append(f.block, p...); len(f.block) >= blockSize; f.block = f.block[blockSize:] {
		f.digests = append(f.digests, sha256.Sum256(f.block[:blockSize]))
	}
	return len(p), nil
}

// checkFile looks for what read_file would hide, and for each value that the sanitizers know.
func (r *Runner) checkFile(ctx context.Context, name string, sanitizers []mask.Sanitizer) (*checkedFile, error) {
	file, err := r.workspace.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%q is larger than %d bytes", name, r.limits.MaxDownload)
	if info, err := file.Stat(); err != nil || info.Size() > r.limits.MaxDownload {
		return nil, cmp.Or(err, tooLarge)
	}
	f := &checkedFile{workspace: r.workspace, name: name}
	var streams []mask.Stream
	seen := []io.Writer{f}
	for _, s := range sanitizers {
		streams = append(streams, s.Writer(io.Discard, mask.Options{KnownOnly: true}))
		seen = append(seen, streams[len(streams)-1])
	}
	holds, err := r.findIn(ctx, name, textfile.NewReader(io.TeeReader(io.LimitReader(file, r.limits.MaxDownload+1), io.MultiWriter(seen...))))
	for _, s := range streams {
		err, holds = errors.Join(err, s.Close()), holds || len(s.Hidden()) > 0
	}
	switch {
	case holds:
		return nil, fmt.Errorf("%q holds a secret, so it is not sent; read_file or scan shows where", name)
	case f.size > r.limits.MaxDownload:
		return nil, tooLarge
	}
	f.digests, f.block = append(f.digests, sha256.Sum256(f.block)), nil
	return f, err
}

func (r *Runner) findIn(ctx context.Context, name string, text io.Reader) (bool, error) {
	window, kept := make([]byte, blockSize+detect.MaxMatch), 0
	file := detect.File{Path: filepath.ToSlash(name), Done: ctx.Done()}
	for ctx.Err() == nil {
		n, err := io.ReadFull(text, window[kept:])
		if len(r.detector.FindInFile(file, window[:kept+n])) > 0 {
			return true, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return false, err
		}
		if file.Head == nil {
			file.Head = bytes.Clone(window[:detect.MaxMatch])
		}
		kept = copy(window, window[blockSize:])
	}
	return false, ctx.Err()
}

// WriteTo writes the very bytes that were checked, or fails.
func (f *checkedFile) WriteTo(w io.Writer) (written int64, _ error) {
	file, err := f.workspace.Open(f.name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buffer := make([]byte, min(f.size, blockSize))
	for _, digest := range f.digests {
		block := buffer[:min(f.size-written, blockSize)]
		if _, err := io.ReadFull(file, block); err != nil || sha256.Sum256(block) != digest {
			return written, fmt.Errorf("%q changed while it was being sent", f.name)
		}
		n, err := w.Write(block)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// An upload is a body that is made of texts and files, by turns.
type upload struct {
	texts []string
	files []*checkedFile
}

// outline is the body less its files, which is what the gate can read of it.
func (u *upload) outline() string { return strings.Join(u.texts, "") }

func (u *upload) size() int64 {
	size := int64(len(u.outline()))
	for _, f := range u.files {
		size += f.size
	}
	return size
}

func (u *upload) digest() string {
	h := sha256.New()
	for _, f := range u.files {
		fmt.Fprintf(h, "%x\n", f.digests)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// open streams the body. Closing the reader ends that.
func (u *upload) open() io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		var err error
		for i, text := range u.texts {
			if _, err = io.WriteString(w, text); err == nil && i < len(u.files) {
				_, err = u.files[i].WriteTo(w)
			}
			if err != nil {
				break
			}
		}
		w.CloseWithError(err)
	}()
	return r
}

// planUpload checks the files of req, and sets the content type of out. A body in which a server
// may look for fields is returned as text, so that it passes the checks of any other.
func (r *Runner) planUpload(ctx context.Context, req CallRequest, out *http.Request) (_ *upload, body string, _ error) {
	if req.BodyFile != "" && (req.Body != "" || len(req.Files) > 0) || len(req.Files) > maxFiles {
		return nil, "", fmt.Errorf("give body_file alone, or up to %d files with the form's other fields in body", maxFiles)
	}
	id, _ := session.Of(ctx)
	sanitizers := []mask.Sanitizer{r.sanitizer}
	if found := r.sessionOf(id).Sanitizer(); found != nil {
		sanitizers = append(sanitizers, found)
	}
	if req.Hide != nil {
		further, err := req.Hide(ctx)
		if err != nil {
			return nil, "", err
		}
		sanitizers = append(sanitizers, further)
	}
	check := func(name string) (*checkedFile, error) { return r.checkFile(ctx, name, sanitizers) }
	if req.BodyFile == "" {
		u, err := planForm(req, out, check)
		return u, "", err
	}

	f, err := check(req.BodyFile)
	if err != nil {
		return nil, "", err
	}
	out.Header.Set("Content-Type", cmp.Or(out.Header.Get("Content-Type"), typeOf(f.name)))
	u := &upload{[]string{""}, []*checkedFile{f}}
	if !hasFields().MatchString(out.Header.Get("Content-Type")) && f.size > maxSmall {
		return u, "", nil
	}
	if f.size > maxChecked {
		return nil, "", fmt.Errorf("a form or JSON may be %d MiB; send a larger file as application/octet-stream", maxChecked>>20)
	}
	var text strings.Builder
	_, err = f.WriteTo(&text)
	return u, text.String(), err
}

func typeOf(name string) string {
	return cmp.Or(mime.TypeByExtension(filepath.Ext(name)), "application/octet-stream")
}

// planForm puts the fields before the files, as S3 demands.
func planForm(req CallRequest, out *http.Request, check func(string) (*checkedFile, error)) (*upload, error) {
	encoded, err := encodeForm(cmp.Or(req.Body, "{}"))
	if err != nil {
		return nil, errors.New("beside files, body is an object of the form's other fields")
	}
	var text bytes.Buffer
	form, u := multipart.NewWriter(&text), new(upload)
	for pair := range strings.FieldsFuncSeq(encoded, func(c rune) bool { return c == '&' }) {
		_, escaped, _ := strings.Cut(pair, "=")
		value, _ := url.QueryUnescape(escaped) // it was escaped here
		if strings.HasPrefix(value, "[hidden:") {
			return nil, errors.New("a marker cannot stand for its secret in a multipart form; leave that field out")
		}
		_ = form.WriteField(keyOf(pair), value) // a buffer never fails
	}
	for _, field := range slices.Sorted(maps.Keys(req.Files)) {
		f, err := check(req.Files[field])
		if err != nil {
			return nil, err
		}
		_, _ = form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(field, filepath.Base(f.name))}, "Content-Type": {typeOf(f.name)},
		})
		u.texts, u.files = append(u.texts, text.String()), append(u.files, f)
		text.Reset()
	}
	_ = form.Close()
	u.texts = append(u.texts, text.String())
	out.Header.Set("Content-Type", form.FormDataContentType())
	return u, nil
}

// An uploadBody is a request's. It is opened only once the call may run.
type uploadBody struct {
	upload *upload
	io.ReadCloser
	progress io.Writer
}

func (b *uploadBody) Read(p []byte) (int, error) {
	return io.TeeReader(b.ReadCloser, b.progress).Read(p)
}
