package found

import (
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/mask/detect"
)

// checkHidden wants just what stands between « and » to be hidden. A § is a random value.
func checkHidden(t *testing.T, name string, shapes ...string) {
	t.Helper()
	random := testsecret.From("found", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", 32)
	for _, shape := range shapes {
		want := strings.ReplaceAll(shape, "§", random)
		text := strings.NewReplacer("«", "", "»", "").Replace(want)
		got := Replace(detect.Default(), name, text, func(_, value string) string { return "«" + strings.Trim(value, "«»") + "»" })
		if got != want {
			t.Errorf("\ngot  %q\nwant %q", got, want)
		}
	}
}

func TestAWordIsHiddenInAPasswordsPlace(t *testing.T) {
	checkHidden(t, "",
		"\x1b[36mDB_PASSWORD\x1b[0m=\x1b[32m«sunshine»\x1b[0m\n",
		"\x1b[34mpassword\x1b[0m: \x1b[32m«sunshine»\x1b[0m\n",
		"db:\n  user: shop\n  password: «sunshine»\n",
		"[db]\r\nroot_password = «sunshine»\r\n",
		"def f(candidate):\n    password = candidate\nPassword: incorrect\n",
		"+------+----------+\n| user | password |\n+------+----------+\n| bob  | «monkey»   |\n+------+----------+\n",
		"Key         Value\n---         -----\npassword    «sunflower»\n",
		"<user><password>«dragon»</password></user>",
		"define('DB_PASSWORD', '«butterfly»');",
		"create user bob with password '«dragon»';",
		"machine a.test login bob password \"«Pw471108»\"",
		`{"password":            "«sunshine»"}`,
		`{"body":"then the password \"quoted\" fails","error":"invalid password: expired"}`,
		"the password \"expired\" yesterday\npassword reset\nPassword: \npassword: required\n  password: string\npassword: too short\n",
	)
}

func TestAQuotedPasswordIsHiddenWhateverFollowsIt(t *testing.T) {
	checkHidden(t, "",
		"password \"«sunshine»\" for the admin account\n",
		"password \"«tulipgarden»\" account ops\n",
		"requirepass \"«sunshine»\"\n",
	)
}

func TestALinkKeepsItsShape(t *testing.T) {
	checkHidden(t, "Link",
		`<https://a.test/x?api_key=«§»>; rel="next", <https://a.test/x?n=1&access_token=«§»>; rel=last`,
		`<https://a.test/x?token=§>; rel="next"`, `<https://a.test/x?token=«§»>; rel="self"`)
	checkHidden(t, "",
		"link: <https://a.test/x?api_key=«§»>; rel=\"next\"\n", "<a href=/x?api_key=«§»>go</a>",
		`{"self":"https://a.test/x?n=1\u0026api_key=«§»\u0026page=2"}`, `{"next":"https://a.test/x?n=1\u0026token=§\u0026m=2"}`,
		`{"link":"\u003chttps://a.test/x?api_key=«§»\u003e; rel=next"}`,
		"jdbc:mysql://db/shop?user=a&password=«Pw47>11x08»")
}

func TestKeysAreToldFromIDs(t *testing.T) {
	checkHidden(t, "",
		`{"host_key":"«§»"}`, `{"host_key":"«481920»"}`, `{"routing_key":"«§»"}`, `{"primary_key":"«§»"}`, "INCIDENT_KEY=«§»\n",
		`{"host_key":"AAAAC3NzaC1lZDI1NTE5AAAAI§","ssh_host_key":"ssh-ed25519 AAAA§","HostKey":"SHA256:§"}`,
		`{"routing_key":"orders.created.v2","incident_key":"§","alertKey":"§","s3_key":"§","file_key":"§"}`,
		`{"size":20,"page":{"size":20},"content":[{"key":"«§»"}]}`,
		`[{"key":"§","size":1},{"key":"§","size":2}]`, `{"bucket":"b","key":"§"}`)
}

func TestJSONIsReadByItsStructureWhereverItStands(t *testing.T) {
	const document = `{"value":"«§»","type":"SecureString"}`
	checkHidden(t, "", BOM+document, "HTTP/1.1 200 OK\r\n\r\n"+document, "Warning: it's \"old\n[\n  "+document+"\n]\ndone\n",
		`{"db":{"sensitive":true,"value":{"login":"«§»","more":[{"a":"«§»"}]}},"ip":{"sensitive":false,"value":{"a":"§"}}}`)
}

func TestAMarkedValueIsHiddenHoweverItsKeysAreSpelled(t *testing.T) {
	checkHidden(t, "", `{"-type":"concealed","value":"«sunshine»"}`, `{"masked":true,"VaLuE":"«sunshine»"}`, `{"backup_codes_":["«sunshine»"]}`)
}
