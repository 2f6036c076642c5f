package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner/db"
)

func (c cli) database() *cobra.Command {
	return group("database", "Set up the databases that an agent may query",
		c.addDatabase(),
		&cobra.Command{Use: "list", Short: "List the databases", Args: arguments(0, 0), RunE: c.listDatabases},
		c.remove("database", databaseNames),
	)
}

func (c cli) listDatabases(cmd *cobra.Command, _ []string) error {
	f, err := config.Load(c.ConfigPath())
	if err != nil {
		return err
	}
	if err := f.CheckDatabases(); err != nil { // a URL might hold a password
		return fmt.Errorf("%s: %w", c.ConfigPath(), err)
	}
	t := screen.NewTable(cmd.OutOrStdout(), "DATABASE", "URL", "CREDENTIAL", "WRITE CREDENTIAL")
	for _, name := range slices.Sorted(maps.Keys(f.Databases)) {
		d := f.Databases[name]
		t.Row(name, d.URL.String(), d.Credential.String(), d.WriteCredential.String())
	}
	return t.Flush()
}

// databaseFlags are the flags of database add.
type databaseFlags struct {
	url, credential, writeCredential, caFile, description string
	write                                                 bool
}

func (c cli) addDatabase() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Store a database's URL, and let an agent query it",
		Long:  "Store a database's URL, from a hidden prompt or standard input, and let an agent query the database.",
		Example: `  tongs database add app
  tongs database add app --url postgres://db.example.com/app --credential vault://database/creds/app-read`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.runAddDatabase(cmd.Context(), args[0], flags)
		},
	}
	set := cmd.Flags()
	set.BoolVar(&flags.write, "write", false, "allow writes too, under the same login")
	set.StringVar(&flags.url, "url", "", "the `URL`, without a password; nothing is then asked for or stored")
	set.StringVar(&flags.credential, "credential", "", "the `reference` of the login for reads")
	set.StringVar(&flags.writeCredential, "write-credential", "", "the `reference` of the login for writes")
	set.StringVar(&flags.caFile, "ca-file", "", "trust only the authorities in this PEM `file`")
	set.StringVar(&flags.description, "description", "", "tell the agent what the database holds")
	return cmd
}

func (c cli) runAddDatabase(ctx context.Context, name string, flags databaseFlags) error {
	stored, err := ref.Parse("local://" + name)
	if err != nil || stored.Field() != "" || strings.ContainsAny(name, ":@=") {
		return errors.New("give the database a plain name, such as app; its URL comes from a hidden prompt or standard input")
	}
	entry, err := flags.entry(stored)
	if err != nil {
		return err
	}
	// Nobody should type a secret only to hear that it was in vain.
	f, err := config.Load(c.ConfigPath())
	if err != nil {
		return err
	}
	if _, taken := f.Databases[name]; taken {
		return fmt.Errorf("database %s already exists; replace its secret with `tongs secret set`, or remove it first", name)
	}
	for _, r := range entry.Refs() { // not fetched, as that could make a user or spend a single-use token
		if _, mounted := f.Resolvers[r.Scheme()]; !mounted && c.Mux()[r.Scheme()] == nil {
			return fmt.Errorf("there is no resolver %q; add it to %s first", r.Scheme(), c.ConfigPath())
		}
	}
	switch {
	case flags.url == "":
		err = c.ensureURL(ctx, stored, entry)
	case len(entry.URL.Refs()) == 0:
		err = entry.CheckLogin(resolver.NewSecret(flags.url))
	}
	if err != nil {
		return err
	}
	if err := add(ctx, c, "database", name, entry); err != nil {
		return err
	}
	if flags.url == "" && flags.credential == "" && isTerminal(os.Stderr) && c.isSuperuser(ctx, name, stored) { // a script connects to nothing
		c.warn(errors.New("warning: this login is a superuser, who can reach the server's files even in read mode; give Tongs a user that can only read"))
	}
	return nil
}

const (
	postgresSuperuser = "SELECT 1 FROM pg_roles WHERE rolname = current_user AND rolsuper"
	mysqlSuperuser    = "SELECT 1 FROM information_schema.user_privileges " +
		"WHERE privilege_type IN ('SUPER', 'FILE') AND REPLACE(grantee, '''', '') = CURRENT_USER()"
)

// isSuperuser asks the database whose URL is stored at r, if that answers soon. Redis' admin commands never pass.
func (c cli) isSuperuser(ctx context.Context, name string, r ref.Ref) bool {
	url, _ := c.stored(ctx, r) // it has just been checked
	request := db.Request{Database: name}
	switch text := strings.ToLower(url.Reveal()); {
	case strings.HasPrefix(text, "postgres"):
		request.Query = postgresSuperuser
	case strings.HasPrefix(text, "mysql"), strings.HasPrefix(text, "mariadb"):
		request.Query = mysqlSuperuser
	default:
		return false
	}
	text, _ := config.Read(c.ConfigPath()) // and this written
	parts, err := c.Assemble(text, "")
	if err != nil || parts.DB == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	result, err := parts.DB.Query(ctx, request)
	return err == nil && len(result.Rows) > 0
}

// ensureURL asks for the URL at r if there is none. It never replaces a secret.
func (c cli) ensureURL(ctx context.Context, r ref.Ref, entry db.Database) error {
	var old resolver.Secret
	credential, err := c.Store.Resolve(ctx, r)
	if err == nil {
		old, err = credential.Field("")
	}
	exists := err == nil
	if !exists && !errors.Is(err, resolver.ErrNotFound) {
		return err
	}
	var url resolver.Secret
	if !exists || !isTerminal(os.Stdin) {
		if url, err = readSecret(ctx, "URL, such as postgres://user:password@host/database"); err != nil {
			return err
		}
		url = resolver.NewSecret(strings.TrimSpace(url.Reveal()))
	}
	switch {
	case !exists:
		if err = entry.CheckLogin(url); err == nil {
			err = c.store(ctx, c.Mux(), r, url)
		}
		if err == nil && c.showsPassword(url) {
			c.warn(fmt.Errorf("warning: the password in %s is too weak to mask, so output will show it", r))
		}
		return err
	case url.Reveal() != "" && !url.Equal(old):
		return fmt.Errorf("%s holds another value; replace it with `tongs secret set`, or choose another name", r)
	}
	if err := entry.CheckLogin(old); err != nil {
		return fmt.Errorf("%s is stored already, and cannot be used: %w; replace it with `tongs secret set`, or choose another name", r, err)
	}
	fmt.Fprintf(os.Stderr, "Using the URL at %s.\n", r)
	return nil
}

// showsPassword reports whether the password of a URL that the sanitizer knows passes it unmasked.
func (c cli) showsPassword(stored resolver.Secret) bool {
	_, rest, _ := strings.Cut(stored.Reveal(), "://")
	u, err := url.Parse("//" + rest)
	if err != nil {
		return false
	}
	password, _ := u.User.Password()
	masked, _ := mask.String(c.Sanitizer, password, mask.Options{})
	return password != "" && masked == password
}

// entry turns the flags into what is written to the configuration.
func (f databaseFlags) entry(stored ref.Ref) (d db.Database, err error) {
	d.Description = f.description
	if d.URL, err = ref.ParseTemplate(cmp.Or(f.url, "{{"+stored.String()+"}}")); err != nil {
		return d, fmt.Errorf("--url: %w", err)
	}
	if f.write {
		if f.writeCredential != "" {
			return d, errors.New("--write uses the login of reads; drop it, or --write-credential")
		}
		if f.credential == "" && f.url != "" {
			return d, errors.New("with --url, --write needs a --credential")
		}
		f.writeCredential = cmp.Or(f.credential, stored.String())
	}
	if d.Credential, err = optionalRef("--credential", f.credential); err != nil {
		return d, err
	}
	if d.WriteCredential, err = optionalRef("--write-credential", f.writeCredential); err != nil {
		return d, err
	}
	if f.caFile != "" {
		if d.CAFile, err = filepath.Abs(f.caFile); err == nil {
			_, err = os.Stat(d.CAFile)
		}
		if err != nil {
			return d, fmt.Errorf("--ca-file: %w", err)
		}
	}
	return d, d.Validate()
}

func optionalRef(flag, text string) (r ref.Ref, err error) {
	if text != "" {
		if r, err = ref.Parse(text); err != nil {
			err = fmt.Errorf("%s: %w", flag, err)
		}
	}
	return r, err
}
