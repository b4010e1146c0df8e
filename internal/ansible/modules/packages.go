package modules

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/host/scratch"
)

// keySizeLimit bounds a signing key, or another small document that is read into memory.
const keySizeLimit = 16 << 20

// packageModules install software, and say where it comes from.
func packageModules() []*module.Module {
	return []*module.Module{
		aptModule(), aptKeyModule(), aptRepositoryModule(), deb822RepositoryModule(), debconfModule(), dpkgSelectionsModule(),
		dnfModule("dnf"), dnfModule("dnf5"), dnfModule("yum"), rpmKeyModule(), yumRepositoryModule(),
		apkModule(), pacmanModule(), zypperModule(), zypperRepositoryModule(), packageFactsModule(),
		pipModule(), gitModule(), subversionModule(),
	}
}

func switchOption(name string, on bool, doc string, aliases ...string) module.Option {
	return module.Option{Name: name, Aliases: aliases, Type: module.Bool, Default: on, Doc: doc}
}

func namesOption(name, doc string, aliases ...string) module.Option {
	return module.Option{Name: name, Aliases: aliases, Type: module.List, Elements: module.Str, Doc: doc}
}

func presenceOption(doc string) module.Option {
	return module.Option{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: doc}
}

// packageHost waits for a lock for as long as lock_timeout says, or else for a minute.
func (t *task) packageHost() packages.Host {
	host := packages.Host{Env: t.env, LockTimeout: time.Minute}
	if t.Has("lock_timeout") {
		host.LockTimeout = time.Duration(t.Int("lock_timeout")) * time.Second
	}
	return host
}

// optionalBool returns nil for an option that was not given.
func (t *task) optionalBool(name string) *bool {
	if !t.Has(name) {
		return nil
	}
	return new(t.Bool(name))
}

// withToolOutput adds what a failed tool printed to the result.
func withToolOutput(err error) error {
	if refusal, ok := errors.AsType[*packages.CommandError](err); ok {
		return withKeys(err, "rc", refusal.Code, "stdout", refusal.Stdout, "stderr", refusal.Stderr)
	}
	return err
}

func (t *task) readAddress(address string) (string, error) {
	body, err := t.openAddress(address)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, keySizeLimit+1))
	if len(data) > keySizeLimit {
		return "", fmt.Errorf("the reply is larger than the limit of %d MiB", keySizeLimit>>20)
	}
	return string(data), err
}

// downloadPackage saves a package in a folder of its own, which discard removes.
func (t *task) downloadPackage(address, extension string) (path string, discard func(), err error) {
	body, err := t.openAddress(address)
	if err != nil {
		return "", nil, fmt.Errorf("Failure downloading %s, %w", address, err)
	}
	defer body.Close()
	path, discard, err = scratch.File(t.env.TempDir(), "package"+extension, func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
	if err != nil {
		return "", nil, fmt.Errorf("Failure downloading %s, %w", address, err)
	}
	return path, discard, nil
}
