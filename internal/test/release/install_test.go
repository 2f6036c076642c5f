//go:build release

package release

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// tag names the commit under test, in a clone only.
const tag = "v0.999.0"

// publish returns a clone of the last commit, outside the checkout, with the tag.
func publish(t *testing.T) string {
	dir := t.TempDir()
	run(t, root, nil, "git", "clone", "--quiet", "--no-tags", ".", dir)
	run(t, dir, nil, "git", "-c", "tag.gpgSign=false", "tag", tag)
	return dir
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// stranger returns the environment of someone who has never fetched Tongs. Its address
// leads to the repository, and all other modules come from the ones at hand.
func stranger(t *testing.T, repository string) []string {
	downloads := filepath.Join(strings.TrimSpace(goTool(t, root, nil, "env", "GOMODCACHE")), "cache", "download")
	return []string{
		"GOMODCACHE=" + t.TempDir(), "GOPROXY=" + fileURL(downloads), "GOPRIVATE=" + module, "GONOPROXY=" + module, "GOSUMDB=off",
		"GOFLAGS=-modcacherw -trimpath", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + fileURL(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
}

func TestFromAGitURL(t *testing.T) {
	env := stranger(t, publish(t))
	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		goTool(t, t.TempDir(), append(env, "GOBIN="+bin), "install", module+"/cmd/...@"+tag)
		checkPrograms(t, bin, tag)
	})
	t.Run("go get", func(t *testing.T) {
		dir := copyHost(t)
		goTool(t, dir, env, "mod", "init", "example.com/host")
		goTool(t, dir, env, "get", module+"/mcpserver@"+tag)
		contains(t, read(t, filepath.Join(dir, "go.mod")), module+" "+tag)
		checkHost(t, dir, env)
	})
}

func TestTheReadmesInstallLines(t *testing.T) {
	repository, bin := publish(t), t.TempDir()
	block := regexp.MustCompile("(?s)```sh\n(git clone URL .*?)```").FindStringSubmatch(read(t, filepath.Join(repository, "README.md")))
	if block == nil {
		t.Fatal("the README has no lines that start with git clone")
	}
	script := strings.Replace(block[1], "URL", `"$URL"`, 1)
	script = regexp.MustCompile(`(?m)^make test.*$`).ReplaceAllString(script, "") // CI runs that
	env := []string{"URL=" + fileURL(repository), "GOBIN=" + bin, "GOPROXY=off", "GOFLAGS=-trimpath", "CGO_ENABLED=0"}
	contains(t, run(t, t.TempDir(), env, "sh", "-ec", script), "The API received", "Your key is [hidden:local://demo]")
	checkPrograms(t, bin, tag)
}
