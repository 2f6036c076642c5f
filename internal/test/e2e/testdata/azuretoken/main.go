// Azuretoken is a command that signs in as programs for Azure do. It prints its
// endpoint and, for each of azidentity's two ways, the token for a scope.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/tongs/tongs/internal/test/cloudtest"
)

func main() {
	fmt.Println(os.Getenv("IDENTITY_ENDPOINT"))
	// With the variables amiss, azidentity would turn to a metadata address.
	loopback := azcore.ClientOptions{Transport: cloudtest.Client(), Retry: policy.RetryOptions{MaxRetries: -1}}
	show(azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: loopback}))
	show(azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ClientOptions: loopback}))
}

func show(identity azcore.TokenCredential, err error) {
	if err != nil {
		log.Fatal(err)
	}
	token, err := identity.GetToken(context.Background(), policy.TokenRequestOptions{Scopes: os.Args[1:]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(token.Token)
}
