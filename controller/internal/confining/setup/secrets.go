package setup

import (
	"os"
	"path/filepath"
	"strings"
)

// credentialMoves are the variables that move a credential, each with the start of the
// names in the home directory that it stands for. With none, it names a credential itself.
var credentialMoves = []struct{ variable, replaces string }{
	{"XDG_CONFIG_HOME", ".config/"},
	{"XDG_DATA_HOME", ".local/share/"},
	{"CARGO_HOME", ".cargo/"},
	{variable: "GNUPGHOME"},
	{variable: "KUBECONFIG"},
	{variable: "DOCKER_CONFIG"},
	{variable: "GH_CONFIG_DIR"},
	{variable: "CLOUDSDK_CONFIG"},
	{variable: "GOOGLE_APPLICATION_CREDENTIALS"},
	{variable: "AZURE_CONFIG_DIR"},
	{variable: "AWS_CONFIG_FILE"},
	{variable: "AWS_SHARED_CREDENTIALS_FILE"},
	{variable: "AWS_WEB_IDENTITY_TOKEN_FILE"},
	{variable: "PASSWORD_STORE_DIR"},
	{variable: "NETRC"},
	{variable: "PGPASSFILE"},
	{variable: "SOPS_AGE_KEY_FILE"},
}

// supplyCredentialPlaces finds where the user's credentials really are.
func supplyCredentialPlaces(r Run, s *Supplied) error {
	names, err := builtinList("secrets", "credentials")
	if err != nil {
		return err
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(r.Home, name))
	}
	usual := len(paths)
	for _, move := range credentialMoves {
		// The program may not be given the variable, but the file is there all the same.
		values := append(filepath.SplitList(os.Getenv(move.variable)), filepath.SplitList(r.Getenv(move.variable))...)
		for _, value := range values {
			if !filepath.IsAbs(value) {
				value = filepath.Join(r.Dir, value)
			}
			if move.replaces == "" {
				paths = append(paths, value)
				continue
			}
			for _, name := range names {
				if rest, ok := strings.CutPrefix(name, move.replaces); ok {
					paths = append(paths, filepath.Join(value, rest))
				}
			}
		}
	}
	for i, path := range paths {
		places := r.linkedPlaces(path)
		if i >= usual { // The profile does not name it.
			places = append(places, r.realPlaces(path)...)
		}
		if err := s.add("CREDENTIAL_PLACES", places...); err != nil {
			return err
		}
	}
	return nil
}
