//go:build browser

package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// tab is a page in a headless Chromium, steered through its DevTools pipe.
type tab struct {
	*testing.T
	in      *os.File
	out     *bufio.Reader
	session string
	calls   int
	// trouble lists the exceptions, dialogs and refusals of the page's policy.
	trouble []string
}

func (b *tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func openTab(t *testing.T, page []byte) *tab {
	b, dir := &tab{T: t}, t.TempDir()
	b.must(os.WriteFile(filepath.Join(dir, "report.html"), page, 0o600))
	theirIn, in, err := os.Pipe()
	b.must(err)
	out, theirOut, err := os.Pipe()
	b.must(err)
	b.must(out.SetReadDeadline(time.Now().Add(2 * time.Minute)))
	cmd := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--remote-debugging-pipe", "--window-size=1280,900", "--user-data-dir="+filepath.Join(dir, "profile"))
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+dir), []*os.File{theirIn, theirOut}
	b.must(cmp.Or(cmd.Start(), theirIn.Close(), theirOut.Close()))
	t.Cleanup(func() {
		in.Close() // which makes it quit
		_ = cmd.Wait()
		out.Close()
	})
	b.in, b.out = in, bufio.NewReader(out)

	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &target)
	b.call("Target.attachToTarget", fields{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		b.call(domain+".enable", fields{}, nil)
	}
	b.call("Page.navigate", fields{"url": "file://" + filepath.Join(dir, "report.html")}, nil)
	b.await(`String(document.readyState === "complete" && location.protocol === "file:")`, "true")
	return b
}

type fields map[string]any

func (b *tab) call(method string, params fields, result any) {
	b.Helper()
	b.calls++
	request := fields{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	data, err := json.Marshal(request)
	b.must(err)
	_, err = b.in.Write(append(data, 0))
	for b.must(err); ; {
		data, err := b.out.ReadBytes(0)
		b.must(err)
		var reply struct {
			ID                    int
			Method                string
			Result, Error, Params json.RawMessage
		}
		b.must(json.Unmarshal(data[:len(data)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown", reply.Method == "Log.entryAdded", reply.Method == "Page.javascriptDialogOpening":
			b.trouble = append(b.trouble, string(reply.Params))
		case reply.ID != b.calls:
		case reply.Error != nil:
			b.Fatalf("%s: %s", method, reply.Error)
		case result != nil:
			b.must(json.Unmarshal(reply.Result, result))
			return
		default:
			return
		}
	}
}

func (b *tab) eval(expression string) string {
	b.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	b.call("Runtime.evaluate", fields{"expression": "String(" + expression + ")"}, &reply)
	return cmp.Or(reply.Result.Value, reply.Result.Description)
}

func (b *tab) await(expression, want string) {
	b.Helper()
	for deadline := time.Now().Add(20 * time.Second); b.eval(expression) != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s is %.500q, want %q; %q", expression, b.eval(expression), want, b.trouble)
		}
	}
}

// click presses the mouse just inside an element's right edge.
func (b *tab) click(selector string, fromTop float64) {
	b.Helper()
	var box struct{ Right, Top float64 }
	b.must(json.Unmarshal([]byte(b.eval(`JSON.stringify(document.querySelector('`+selector+`').getBoundingClientRect())`)), &box))
	for _, kind := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", fields{"type": kind, "x": box.Right - 10, "y": box.Top + fromTop, "button": "left", "clickCount": 1}, nil)
	}
}

func (b *tab) search(text string) {
	b.eval(`document.querySelector("#search").focus() || document.querySelector("#search").select()`)
	b.call("Input.insertText", fields{"text": text}, nil)
}

// screenshot saves the window in the folder that SLIPWAY_SCREENSHOTS names, if it names one.
func (b *tab) screenshot(name string) {
	if dir := os.Getenv("SLIPWAY_SCREENSHOTS"); dir != "" {
		var shot struct{ Data []byte }
		b.call("Page.captureScreenshot", fields{}, &shot)
		b.must(os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o644))
	}
}
