package ifupdown

import (
	"os"
	"testing"

	"github.com/slipway-project/slipway/internal/host/files"
)

func TestPutChangesOnlyOneInterface(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const others = "# kept\nsource *.cfg\niface lo inet loopback\n  post-up echo \\\n auto eth0"
	write("interfaces", "auto lo eth0\n"+others)
	write("a.cfg", "iface eth0 inet dhcp\nmtu 9000\n\niface eth1 inet manual\n")
	config, err := Read(dir + "/interfaces")
	if err != nil {
		t.Fatal(err)
	}
	if got := config.Find("eth0").String(); got != "auto eth0\niface eth0 inet dhcp\n    mtu 9000\n" {
		t.Errorf("found %q", got)
	}
	wanted := Interface{Name: "eth0", Hotplug: true, Stanzas: []Stanza{{Family: "inet", Method: "manual"}}}
	if err := config.Put(t.Context(), &files.Editor{}, wanted, config.Home("eth0")); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"interfaces": "auto lo\n" + others,
		"a.cfg":      "allow-hotplug eth0\niface eth0 inet manual\n\niface eth1 inet manual\n",
	} {
		if got, _ := os.ReadFile(dir + "/" + name); string(got) != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestARouteCannotHoldACommand(t *testing.T) {
	for _, route := range []Route{{Address: "10.0.0.0; reboot"}, {Address: "10.0.0.0", Label: "a\nreboot"}, {Gateway: "$(id)"}} {
		if _, err := NewRouteScripts("eth0", []Route{route}); err == nil {
			t.Errorf("%v was accepted", route)
		}
	}
}
