package profile

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
)

const (
	ghFlags = `-R= --repo= --hostname= -q= --jq= --json= --template= --help --web! --editor! --body-file< --notes-file< --input< --recover<`
	ghList  = `-L= -s= -l= -a= -A= -S= -t= -w! --limit= --state= --label= --assignee= --author= --search= --mention= --milestone=`
	ghView  = `-c -t= -w! --comments`
	ghBody  = `-b= -F< -w! -e! --body=`
	ghNew   = ghBody + ` -t= -l= -a= -m= --title= --label= --assignee= --milestone=`
	ghEdit  = ghBody + ` -t= -m= --title= --milestone= --add-label= --remove-label= --add-assignee= --remove-assignee=`
	ghFind  = ghList + ` --owner= --language= --sort= --order= --match= --created= --updated= --merged --archived --visibility=`
	// What follows a -- goes to git clone.
	ghClone = gitRefused + ` -u! -c!`
)

var ghSubcommands = map[string]subcommand{
	"status":        {use: Reads, flags: `-o= -e= --org= --exclude=`},
	"issue list":    {use: Reads, flags: ghList},
	"issue view":    {use: Reads, flags: ghView},
	"issue status":  {use: Reads},
	"pr list":       {use: Reads, flags: ghList + ` -B= -H= -d --base= --head= --draft`},
	"pr view":       {use: Reads, flags: ghView},
	"pr status":     {use: Reads},
	"pr diff":       {use: Reads, flags: `-w! --color= --name-only --patch`},
	"pr checks":     {use: Reads, flags: `-i= -w! --interval= --required --watch --fail-fast`},
	"run list":      {use: Reads, flags: `-L= -b= -w= -u= -e= -s= -c= --limit= --branch= --workflow= --user= --event= --status= --commit=`},
	"run view":      {use: Reads, flags: `-j= -v -w! --job= --attempt= --log --log-failed --verbose --exit-status`},
	"run watch":     {use: Reads, flags: `-i= --interval= --exit-status --compact`},
	"run download":  {flags: `-D< --dir<`},
	"repo clone":    {flags: ghClone},
	"repo fork":     {flags: ghClone},
	"gist clone":    {flags: ghClone},
	"workflow list": {use: Reads, flags: `-L= -a --limit= --all`},
	"label list":    {use: Reads, flags: ghFind},
	"repo view":     {use: Reads, flags: `-b= -t= -w! --branch=`},
	"repo list":     {use: Reads, flags: ghFind + ` --source --fork --topic=`},
	"release view":  {use: Reads, flags: ghView},
	"release list":  {use: Reads, flags: `-L= --limit= --exclude-drafts --exclude-pre-releases`},
	"search issues": {use: Reads, flags: ghFind},
	"search prs":    {use: Reads, flags: ghFind},
	"search repos":  {use: Reads, flags: ghFind},
	"search code":   {use: Reads, flags: ghFind + ` --filename= --extension=`},

	"api":           {use: Proxied, flags: `-X= -H= -f= -F= -t= -p= -i --method= --header= --raw-field= --field= --preview= --include --paginate --slurp --silent`},
	"issue create":  {use: Proxied, flags: ghNew},
	"issue comment": {use: Proxied, flags: ghBody + ` --edit-last`},
	"issue edit":    {use: Proxied, flags: ghEdit},
	"issue close":   {use: Proxied, flags: `-c= -r= --comment= --reason=`},
	"issue reopen":  {use: Proxied, flags: `-c= --comment=`},
	"pr create":     {use: Proxied, flags: ghNew + ` -B= -H= -r= -d -f --base= --head= --reviewer= --draft --fill --fill-first --fill-verbose`, hooks: `pre-push`},
	"pr comment":    {use: Proxied, flags: ghBody + ` --edit-last`},
	"pr edit":       {use: Proxied, flags: ghEdit + ` -B= --base= --add-reviewer= --remove-reviewer=`},
	"pr ready":      {use: Proxied, flags: `--undo`},
	"pr review":     {use: Proxied, flags: ghBody + ` -a -c -r --approve --comment --request-changes`},
	"pr close":      {use: Proxied, flags: `-c= -d --comment= --delete-branch`, hooks: rebaseHooks},
	"pr reopen":     {use: Proxied, flags: `-c= --comment=`},
	"pr merge":      {use: Proxied, flags: ghBody + ` -s -m -r -d -t= --squash --merge --rebase --delete-branch --subject= --auto --admin --match-head-commit=`, hooks: rebaseHooks},
	"pr checkout":   {use: Proxied, flags: `-b= --branch= --detach`, hooks: rebaseHooks},
	"run rerun":     {use: Proxied, flags: `-j= --job= --failed`},
	"run cancel":    {use: Proxied},
}

var ghAliases = map[string]string{"ls": "list", "new": "create"}

// ghSubcommand cuts the subcommand's words from the arguments. A repository may stand among them.
func ghSubcommand(args []string) (name string, rest []string) {
	var words []string
	for ; len(args) > 0 && len(words) < 2 && !slices.Contains(words, "api"); args = args[1:] {
		switch arg := args[0]; {
		case (arg == "-R" || arg == "--repo") && len(args) > 1:
			rest, args = append(rest, arg, args[1]), args[1:]
		case strings.HasPrefix(arg, "-R"), strings.HasPrefix(arg, "--repo="):
			rest = append(rest, arg)
		case strings.HasPrefix(arg, "-"):
			return strings.Join(words, " "), append(rest, args...)
		default:
			words = append(words, cmp.Or(ghAliases[arg], arg))
		}
	}
	return strings.Join(words, " "), append(rest, args...)
}

func (r Run) gh(ctx context.Context) (p Profile, _ error) {
	var args []string
	p.Subcommand, args = ghSubcommand(r.Args)
	sub := ghSubcommands[p.Subcommand]
	l, err := r.read(flagsOf(ghFlags, sub.flags), args)
	if err != nil {
		return p, err
	}
	files := l.operands
	if sub.use != Other { // they are numbers, words and an API's paths
		files = nil
	}
	for _, field := range slices.Concat(l.values["-F"], l.values["--field"]) {
		if _, path, ok := strings.Cut(field, "=@"); ok {
			files = append(files, path)
		}
	}
	if err := r.inside(files...); err != nil {
		return p, err
	}
	if p.Subcommand == "pr checkout" {
		p.From = Strangers
	} else if sub.use != Other {
		p.From = Project
	}
	p.Env = []string{"GIT_ALLOW_PROTOCOL=https:http:ssh:git"}
	if p.Elsewhere = !r.staysOnItsHosts(l); p.Elsewhere || l.unknown || sub.use == Proxied && len(r.Origins) == 0 {
		return p, nil
	}
	_, deletes := l.values["-d"]
	if _, long := l.values["--delete-branch"]; sub.hooks == rebaseHooks && p.Subcommand != "pr checkout" && !deletes && !long {
		sub.hooks = ""
	}
	var repo repository
	if git := r.Workspace.FindGit(); git != "" && !r.confinesPrograms() {
		repo = openRepository(ctx, r.Workspace, git, r.Dir)
	}
	if !repo.runsPrograms(sub.hooks, true) {
		p.Use = sub.use
	}
	return r.pinned(p, repo, sub), nil
}

// staysOnItsHosts reports whether gh is told of no host but its services', or without any, GitHub's.
func (r Run) staysOnItsHosts(l line) bool {
	hosts := l.values["--hostname"]
	for _, name := range slices.Concat(l.operands, l.values["-R"], l.values["--repo"]) {
		if u, err := url.Parse(name); err == nil && u.Scheme != "" && u.Host != "" {
			hosts = append(hosts, u.Host)
		} else if overSSH := ssh().FindStringSubmatch(name); overSSH != nil && strings.Contains(name, "@") {
			hosts = append(hosts, overSSH[1]+overSSH[2])
		} else if host, rest, _ := strings.Cut(name, "/"); strings.Contains(rest, "/") && strings.ContainsAny(host, ".:") {
			hosts = append(hosts, host)
		}
	}
	return !slices.ContainsFunc(hosts, func(host string) bool {
		if len(r.Origins) == 0 {
			return !strings.EqualFold(host, "github.com")
		}
		return !slices.ContainsFunc(r.Origins, func(origin *url.URL) bool { return strings.EqualFold(origin.Host, host) })
	})
}
