package apps

import (
	"slices"
	"strings"
	"testing"
)

func TestSecretsAreDropped(t *testing.T) {
	letters := strings.Repeat("A1b2", 9)
	entries := []string{
		"A=postgres://me:pw@db/x", "A=redis://:pw@db", "A=me:pw@tcp(db)/x", "A=-----BEGIN RSA PRIVATE KEY-----\nx", "A=Server=x;Password=y",
		"A=ghp_" + letters, "A=https://ghp_" + letters + "@example.org", "A=sk-" + letters, "A=AKIA" + strings.Repeat("A", 16),
		"A=Authorization: Bearer x", "AUTH_URL=https://me:pw@example.org",
	}
	for name := range strings.FieldsSeq(`GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID SSH_AUTH_SOCK GPG_AGENT_INFO PGPASSWORD
		MYSQL_PWD DB_PASS OPENAI_API_KEY STRIPE_KEY_2 npm_config_//example.org/:_authToken npm_config__auth GOOGLE_APPLICATION_CREDENTIALS
		OP_SESSION_me SLACK_WEBHOOK_URL TF_TOKEN_example_org secret_key_base`) {
		entries = append(entries, name+"=value")
	}
	for _, entry := range entries {
		name := variableName(entry)
		if kept, dropped := dropSecrets([]string{entry, entry}, nil); len(kept) > 0 || !slices.Equal(dropped, []string{name}) {
			t.Errorf("%s: kept %q, dropped %q", entry, kept, dropped)
		}
		if kept, dropped := dropSecrets([]string{entry}, []string{name}); !slices.Equal(kept, []string{entry}) || len(dropped) > 0 {
			t.Errorf("%s, passed: kept %q, dropped %q", entry, kept, dropped)
		}
	}
}

func TestOtherVariablesAreKept(t *testing.T) {
	entries := []string{
		"", "=x", "no equals sign", "GITHUB_TOKEN=", "USE_AUTH=true", "A=ssh://git@example.org:22/x", "A=http://localhost:4873/@scope",
		"PATH=/home/me/task-" + strings.Repeat("a", 40), "https_proxy=http://proxy:3128", "no_proxy=a,b",
	}
	for name := range strings.FieldsSeq(`GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS PWD OLDPWD XAUTHORITY KEYTIMEOUT
		GIT_ASKPASS GIT_CONFIG_KEY_0 NEXTAUTH_URL PYTHON_KEYRING_BACKEND XDG_SESSION_ID PASSWORD_STORE_DIR MONKEY`) {
		entries = append(entries, name+"=value")
	}
	if kept, dropped := dropSecrets(entries, nil); !slices.Equal(kept, entries) {
		t.Errorf("dropped %q", dropped)
	}
}

func TestSomeVariablesLoseOnlyTheirSecret(t *testing.T) {
	for entry, want := range map[string]string{
		"https_proxy=http://me:p@w@proxy:3128/":     "https_proxy=http://proxy:3128/",
		"https_proxy=http://me:p/w@proxy:3128":      "https_proxy=http://proxy:3128",
		"PIP_INDEX_URL=https://me:pw@corp/simple":   "PIP_INDEX_URL=https://corp/simple",
		"GOPROXY=https://a,https://token@b":         "GOPROXY=https://a,https://b",
		"ALL_PROXY=me:pw@proxy:1080":                "ALL_PROXY=proxy:1080",
		"GIT_CONFIG_VALUE_0=Authorization: Basic x": "GIT_CONFIG_VALUE_0=",
	} {
		if kept, dropped := dropSecrets([]string{entry}, nil); !slices.Equal(kept, []string{want}) || len(dropped) != 1 {
			t.Errorf("%s: kept %q, dropped %q", entry, kept, dropped)
		}
	}
}
