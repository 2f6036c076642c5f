package local_test

import (
	"context"
	"fmt"
	"os"

	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/local"
)

func Example() {
	dir, err := os.MkdirTemp("", "store")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	store := local.New(dir, local.Options{KeyStorage: local.File})
	github := ref.MustParse("local://github")

	_, err = store.Resolve(ctx, github)
	fmt.Println(err)

	if err := store.Store(ctx, github, resolver.NewSecret("made up")); err != nil {
		panic(err)
	}
	credential, err := store.Resolve(ctx, github)
	fmt.Println(credential.Fields, err)
	// Output:
	// not found; store it with `tongs secret set github`
	// map[value:[hidden]] <nil>
}
