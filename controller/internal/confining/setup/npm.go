package setup

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
)

// npm gives npm, Yarn and pnpm the user's .npmrc files without their logins.
func (t tools) npm() error {
	prefix := t.npmVariable("prefix")
	user, err := t.npmFile("userconfig", filepath.Join(t.Home, ".npmrc"))
	if err != nil {
		return err
	}
	if prefix = cmp.Or(prefix, user["prefix"]); strings.HasPrefix(prefix, "~/") {
		prefix = t.Home + prefix[1:]
	}
	global, err := t.npmFile("globalconfig", cmp.Or(user["globalconfig"], prefix+"/etc/npmrc"))
	return errors.Join(err, t.shareNamed(cmp.Or(t.npmVariable("cafile"), user["cafile"], global["cafile"])))
}

func (t tools) npmVariable(setting string) string {
	return cmp.Or(t.Getenv("npm_config_"+setting), t.Getenv("NPM_CONFIG_"+strings.ToUpper(setting)))
}

// npmFile puts a copy in place of the file that a setting names, and returns its values.
func (t tools) npmFile(setting, usual string) (map[string]string, error) {
	file, ok := t.closedSettings(cmp.Or(t.npmVariable(setting), usual))
	if !ok {
		return nil, nil
	}
	text, values := plainSettings(file.text)
	// The comment keeps the two copies apart, as npm refuses to load one file twice.
	shared, err := t.shareCopy("; " + setting + "\n" + text)
	t.out.setenv("npm_config_"+setting, shared)
	t.out.setenv("NPM_CONFIG_"+strings.ToUpper(setting), shared)
	return values, err
}
