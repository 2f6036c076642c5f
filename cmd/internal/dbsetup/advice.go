package dbsetup

import (
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tongs/tongs/resolver/openbao"
)

// Policy returns what Tongs' own token needs, beside the default policy.
func (p *Plan) Policy() string {
	return fmt.Sprintf(`path "%[1]s" { capabilities = ["read"] }
path "%[2]s" { capabilities = ["read"] }
path "sys/leases/revoke" {
  capabilities       = ["update"]
  allowed_parameters = { lease_id = ["%[1]s/*", "%[2]s/*"] }
}
`, p.credsPath(read), p.credsPath(write))
}

// Config returns the tables for config.toml. caFile, if any, is where the database's CA is.
func (p *Plan) Config(vault openbao.Config, caFile string) string {
	var out strings.Builder
	set := func(key, value string) {
		if value != "" {
			line, _ := toml.Marshal(map[string]string{key: value})
			out.Write(line)
		}
	}
	out.WriteString("[resolvers.vault]\n")
	set("plugin", "openbao")
	set("address", vault.Address)
	set("namespace", vault.Namespace)
	set("ca_file", vault.CAFile)
	fmt.Fprintf(&out, "dynamic = ['%s/creds/*']\n\n[databases.%s]\n", p.opts.Mount, p.opts.Name)
	address := *p.target.url
	address.RawQuery = p.target.query()
	set("url", address.String())
	set("ca_file", caFile)
	set("credential", "vault://"+p.credsPath(read))
	set("write_credential", "vault://"+p.credsPath(write))
	return out.String()
}
