package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
)

func (a *app) keyCommand() *cobra.Command {
	return group("key", "Make keys that sign runners", &cobra.Command{
		Use:   "generate [NAME]",
		Short: "Make a minisign key pair",
		Long: `Make a minisign key pair called NAME, or "default". The secret key is encrypted
if SANDWITNESS_KEY_PASSWORD is set.`,
		Args: cobra.MaximumNArgs(1),
		RunE: perform(a, (*report.Terminal).KeyPair, func(ctx context.Context, args []string) (*registry.KeyPair, error) {
			return registry.GenerateKey(ctx, append(args, "default")[0])
		}),
	})
}

func (a *app) trustCommand() *cobra.Command {
	var name string
	add := &cobra.Command{
		Use:   "add KEY",
		Short: "Trust a public key: its file, its text, or the name of a key of yours",
		Args:  exactArgs(1),
		RunE: perform(a, (*report.Terminal).Trusted, func(ctx context.Context, args []string) (*registry.TrustedKey, error) {
			return registry.Trust(ctx, args[0], name)
		}),
	}
	add.Flags().StringVar(&name, "name", "", "call the signer `NAME` (default: the file's name)")
	list := &cobra.Command{
		Use:   "list",
		Short: "List the trusted keys",
		Args:  exactArgs(0),
		RunE: perform(a, (*report.Terminal).Keyring, func(context.Context, []string) (*registry.Keyring, error) {
			index, err := registry.Load()
			if err != nil {
				return nil, err
			}
			return &index.Keyring, nil
		}),
	}
	remove := &cobra.Command{
		Use:   "remove NAME|KEY_ID",
		Short: "Stop trusting a key, and so every runner that it signed",
		Args:  exactArgs(1),
		RunE: perform(a, (*report.Terminal).Distrusted, func(ctx context.Context, args []string) (*registry.TrustedKey, error) {
			return registry.Distrust(ctx, args[0])
		}),
	}
	return group("trust", "Choose whose runners may run", add, list, remove)
}
