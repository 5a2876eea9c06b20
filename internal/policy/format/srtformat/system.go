package srtformat

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// addSystem adds the keys that are about neither files nor the network.
func (c *compiler) addSystem(settings layers) {
	if c.OS() == macOS {
		c.addMacServices()
	}
	if v := settings.strongest("enableWeakerNetworkIsolation"); v.isTrue() {
		c.Allow(v.key(), agent.Services("com.apple.trustd.agent"), "mach-lookup")
	}
	for _, v := range settings.in("allowAppleEvents") {
		if v.isTrue() && !c.isIgnored(v) {
			c.Allow(v.key(), nil, "appleevent-send", "lsopen")
			c.Allow(v.key(), agent.Services("com.apple.coreservices.appleevents", "com.apple.CoreServices.coreservicesd",
				"com.apple.coreservices.quarantine-resolver"), "mach-lookup")
			if c.OS() == macOS {
				c.Escape(v.key())
			}
			c.Trap(v.key(), escape, v.path+" lets a program on macOS start another outside the sandbox", "remove it")
		}
	}
	if v := settings.strongest("allowPty"); v.isTrue() {
		terminals := policy.Any{agent.Files("/dev/ptmx"), policy.Text{Key: policy.PathKey, Match: policy.Prefix, Value: "/dev/ttys"}}
		c.Allow(v.key(), nil, "pseudo-tty")
		c.Allow(v.key(), terminals, agent.Read, agent.Write, "file-ioctl")
	}
	for _, key := range []string{"enableWeakerNestedSandbox", "allowNestedUserNamespaces"} {
		if v := settings.strongest(key); v.isTrue() {
			c.reportUnmodelled(v, format.Loosens)
		}
	}
	for _, key := range []string{"mandatoryDenySearchDepth", "ripgrep", "seccomp", "bwrapPath", "socatPath", "javaAgentJarPath", "windows"} {
		if v := settings.strongest(key); v.isSet() {
			c.reportUnmodelled(v, format.Changes)
		}
	}
}

// addMacServices adds what srt's own profile allows beyond the baseline.
func (c *compiler) addMacServices() {
	key := agent.BuiltIn(c.tool + " lets any program do this")
	c.Allow(key, nil, "distributed-notification-post")
	c.Allow(key, agent.Services(
		"com.apple.audio.systemsoundserver", "com.apple.bsd.dirhelper", "com.apple.coreservices.launchservicesd",
		"com.apple.distributed_notifications@Uv3", "com.apple.FontObjectsServer", "com.apple.fonts", "com.apple.logd", "com.apple.lsd.mapdb",
		"com.apple.SecurityServer", "com.apple.securityd.xpc", "com.apple.system.logger", "com.apple.system.notification_center",
		"com.apple.system.opendirectoryd.membership",
	), "mach-lookup")
}

// reportUnmodelled is for a key that only the tool itself acts on.
func (c *compiler) reportUnmodelled(v value, effect format.Effect) {
	c.Unmodelled(v.key(), effect)
	c.Trap(v.key(), agent.UnmodelledKey, v.path+" changes how "+c.tool+" confines a program, and is not modelled",
		"give the specimen the tool as its launcher to see what that does")
}

// gatherCredentials hides each credential. One that is masked has no stand-in here.
func (c *compiler) gatherCredentials(settings layers) {
	credentials := settings.in("credentials")
	for _, secret := range credentials.all("files") {
		e := c.entryOf(secret.get("path"), denying)
		if c.noteMask(secret) {
			e.filter, e.isDoubtful = agent.Perhaps(secret.key().Text, "the tool may show a stand-in for this file, which is not modelled", e.filter), true
		}
		c.secrets = append(c.secrets, e)
	}
	var hidden []string
	for _, variable := range credentials.all("envVars") {
		if hidden = append(hidden, variable.get("name").Text); !c.noteMask(variable) {
			c.Unmodelled(variable.key(), format.Tightens)
		}
	}
	if hidden != nil {
		c.Settings.HidesVariable = func(name string) bool { return slices.Contains(hidden, name) }
	}
	for _, key := range []string{"allowPlaintextInject", "awsPairs", "sigv4"} {
		if v := credentials.strongest(key); v.isSet() {
			c.reportUnmodelled(v, format.Changes)
		}
	}
}

// noteMask reports whether a credential is to be masked.
func (c *compiler) noteMask(credential value) bool {
	if credential.get("mode").Text != "mask" {
		return false
	}
	c.reportUnmodelled(credential, format.Changes)
	if credential.file.scope == projectScope {
		c.Dead(diag.Warning, credential.key(), ignoredKey, `Claude Code drops a "mask" entry in a project's settings, so the credential is not protected`,
			`use "deny", or move it to ~/.claude/settings.json`)
	}
	return true
}
