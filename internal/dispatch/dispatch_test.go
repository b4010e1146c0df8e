package dispatch

import "testing"

func TestServicePath(t *testing.T) {
	for login, want := range map[string]string{
		"":                              "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"/own:/usr/bin:/bin:/usr/games": "/own:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/games",
	} {
		if got := servicePath(login); got != want {
			t.Errorf("%q: got %s, want %s", login, got, want)
		}
	}
}
