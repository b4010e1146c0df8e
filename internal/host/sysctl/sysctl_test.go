package sysctl

import "testing"

func TestPath(t *testing.T) {
	for _, name := range []string{"net.ipv4.conf.eth0/7.forwarding", "net/ipv4/conf/eth0.7/forwarding"} {
		if got := path(name); got != "/proc/sys/net/ipv4/conf/eth0.7/forwarding" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestFile(t *testing.T) {
	file := Parse("a = 1\r\n #a=0\nb =  x y\na=2")
	if got, _ := file.Get("a"); got != "2" {
		t.Errorf("the value that counts is %q", got)
	}
	for got, want := range map[string]string{
		file.With("a", "3").String():           "a = 3\n #a=0\nb =  x y\n",
		file.With("c", "3").Compact().String(): "a=1\n#a=0\nb=x y\nc=3\n",
		file.Without("a").String():             " #a=0\nb =  x y\n",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
