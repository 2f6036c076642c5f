package detect

import "strings"

var secretManagerSamples = []sample{
	{rule: "vault-service-token", source: "openbao/openbao sdk/helper/consts/token_consts.go; google/osv-scalibr veles/secrets/hashicorpvault",
		shapes: []string{"hvs.{alnum:24}", "hvs.CAES{url:91}", "hvs.{alnum:24}.{alnum:5}", "hvs.{alnum:24}.{alnum:9}", "hvr.{alnum:24}"},
		misses: []string{"hvs.{alnum:23}", "hvs.replace-this-with-your-own-token"}},
	{rule: "vault-batch-token", source: "openbao/openbao sdk/helper/consts/token_consts.go; trufflesecurity/trufflehog pkg/detectors/hashicorpvault; google/osv-scalibr veles/secrets/hashicorpvault",
		shapes: []string{"hvb.AAAAAQ{url:132}", "b.AAAAAQ{url:132}"}, misses: []string{"hvb.{url:20}", "b.{url:138}"}},
	{rule: "openbao-token", source: "openbao/openbao sdk/helper/consts/token_consts.go; gitleaks/gitleaks config/gitleaks.toml",
		shapes: []string{"s.{alnum:24}", "BAO_TOKEN=«s.{alnum:24}.{alnum:6}»"},
		misses: []string{"s.{alnum:23}", "s.{alnum:25}", "items.{alnum:24}", "s.handleIncomingConnection(c)", "s.{hex:24}"}},
	{rule: "terraform-cloud-token", source: "trufflesecurity/trufflehog pkg/detectors/terraformcloudpersonaltoken; gitleaks/gitleaks config/gitleaks.toml",
		shapes: []string{"{alnum:14}.atlasv1.{alnum:67}"}, misses: []string{"{alnum:14}.atlasv1.{alnum:20}"}},
	{rule: "pulumi-token", source: "trufflesecurity/trufflehog pkg/detectors/pulumi; betterleaks/betterleaks config/betterleaks.toml",
		shapes: []string{"pul-{hex:40}"}, misses: []string{"pul-{hex:39}"}},
	{rule: "doppler-token", source: "trufflesecurity/trufflehog pkg/detectors/doppler; mongodb/kingfisher data/rules/doppler.yml",
		shapes: []string{
			"dp.pt.{alnum:43}", "dp.ct.{alnum:40}", "dp.st.{alnum:44}", "dp.st.dev_eu.{alnum:43}", "dp.sa.{alnum:43}",
			"dp.scim.{alnum:43}", "dp.audit.{alnum:43}",
		},
		misses: []string{"dp.pt.{alnum:39}"}},
	{rule: "1password-service-account-token", source: "google/osv-scalibr veles/secrets/onepasswordkeys; gitleaks/gitleaks config/gitleaks.toml",
		shapes: []string{"ops_eyJ{b64:800}=", "ops_eyJ{url:630}"}, misses: []string{"ops_eyJ{b64:40}"}},
	{rule: "1password-secret-key", source: "google/osv-scalibr veles/secrets/onepasswordkeys; gitleaks/gitleaks config/gitleaks.toml",
		shapes: []string{
			"A3-{UPPER:6}-{UPPER:6}-{UPPER:5}-{UPPER:5}-{UPPER:5}-{UPPER:5}",
			"A3-{UPPER:6}-{UPPER:11}-{UPPER:5}-{UPPER:5}-{UPPER:5}",
		},
		misses: []string{"A3-{UPPER:6}-{UPPER:6}-{UPPER:5}"}},
	{rule: "infisical-service-token", source: "Infisical/infisical backend/src/services/service-token/service-token-service.ts",
		shapes: []string{
			"st.{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}.{hex:32}",
			"st.{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}.{hex:32}.{hex:32}",
		},
		misses: []string{"st.{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}", "test.{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}.{hex:32}"}},
	{rule: "tongs-token", source: "this module, mcpserver/host/token",
		shapes: []string{"tongs_{hex:16}" + strings.Repeat("K7QD2MZX4TB3W", 2)}, misses: []string{"tongs_{hex:16}", "tongs_{hex:42}"}},
	{rule: "age-secret-key", source: "FiloSottile/age x25519.go and pq.go",
		shapes: []string{"AGE-SECRET-KEY-1", "AGE-SECRET-KEY-PQ-1"},
		misses: []string{"AGE-SECRET-KEY-1{UPPER:20}", "AGE-SECRET-KEY-1" + strings.Repeat("QP", 29)}, finish: asAgeKey},
}
