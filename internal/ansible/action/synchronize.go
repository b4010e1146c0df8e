package action

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// runSynchronize runs rsync on the delegate, or else on the controller, with the host as its far end.
func runSynchronize(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	worker, err := task.Route()
	if err != nil {
		return nil, err
	}
	host, err := task.HostRoute()
	if err != nil {
		return nil, err
	}
	if program, _, err := task.Var("ansible_rsync_path"); err != nil {
		return nil, err
	} else if value.Truthy(program) {
		args.Set("_local_rsync_path", program)
	}
	near, far := "src", "dest"
	if args.GetString("mode") == "pull" {
		near, far = far, near
	}
	_, delegated, _ := task.Var("ansible_delegated_vars")
	request, onController := &wire.Request{Op: "synchronize", Args: args}, worker.Local || !delegated
	args.Set(near, syncedPath(task, args.GetString(near)))
	isSameHost := delegated && !worker.Local && (worker.Name == host.Name || (worker.Name == host.Address && worker.Port == host.Port))
	if isSameHost || (worker.Local && host.Local) {
		args.Set(far, syncedPath(task, args.GetString(far)))
		return task.Call(ctx, request)
	} else if host.Local {
		return nil, errors.New("synchronize cannot reach the controller from a delegate; run the task for the delegate itself, with the other mode")
	}
	if host.Connection != "" {
		return nil, fmt.Errorf("synchronize is not supported over the connection %s: use copy or fetch", host.Connection)
	}
	if host.Rehearsed && onController && namesOwnWay(args) {
		return nil, errors.New("a rehearsal cannot redirect an rsync that names its own host or remote shell")
	}
	args.Set(far, rsyncAddress(host.Target, isSet(args, "set_remote_user"), args.GetString(far)))
	if addLogin(task, args, host, onController); delegated {
		return task.Call(ctx, request)
	}
	return task.CallOnController(ctx, request)
}

func namesOwnWay(args *value.Dict) bool {
	return regexp.MustCompile(`--rsh|['" ]-\w*e\b`).MatchString(value.Str(args.Get("rsync_opts"))) ||
		regexp.MustCompile(`(?m)^[^/]*:`).MatchString(args.GetString("src")+"\n"+args.GetString("dest"))
}

// syncedPath looks for a relative path where copy would.
func syncedPath(task Task, path string) string {
	if strings.Contains(path, ":") || strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") {
		return path
	}
	found, err := task.FindFile("files", path)
	if err != nil {
		found = filepath.Join(task.BaseDir(), path)
	}
	if found = filepath.Clean(found); strings.HasSuffix(path, "/") {
		found += "/"
	}
	return found
}

func rsyncAddress(host remote.Target, withUser bool, path string) string {
	user := ""
	if withUser && host.User != "" {
		user = host.User + "@"
	}
	first, _, _ := strings.Cut(path, "/")
	switch namesHost := strings.Contains(first, ":"); {
	case strings.HasPrefix(path, "rsync://"), namesHost && strings.Contains(first, "@"):
		return path
	case namesHost:
		return user + path
	case strings.Contains(host.Address, ":"):
		return user + "[" + host.Address + "]:" + path
	}
	return user + host.Address + ":" + path
}

// addLogin tells rsync's ssh what the inventory knows of the host.
func addLogin(task Task, args *value.Dict, host Route, onController bool) {
	if host.Port != 0 && (host.Rehearsed || !isSet(args, "dest_port")) {
		args.Set("dest_port", host.Port)
	}
	if host.KeyFile != "" && !args.Has("private_key") {
		args.Set("private_key", host.KeyFile)
	}
	// A lab's options name files on the controller, and are the only way in from there.
	if (host.Rehearsed && onController) || (!host.Rehearsed && isSet(args, "use_ssh_args")) {
		args.Set("_ssh_args", strings.TrimSpace(host.LeadingSSHArgs+" "+host.SSHArgs))
	}
	args.Set("_local_rsync_password", host.Password)
	switch {
	case host.Become == remote.Become{} || isSet(args, "rsync_path"):
	case host.Become.Method == "sudo":
		args.Set("rsync_path", "sudo -u "+shellwords.Quote(host.Become.User)+" rsync")
	default:
		task.Warn("synchronize can become another user only with sudo, so rsync runs as the user who logs in; set rsync_path to change that")
	}
}
