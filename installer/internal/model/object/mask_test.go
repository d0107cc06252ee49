package object

import "testing"

func TestMask(t *testing.T) {
	mask := NewMask(Object{"stringData": map[string]any{
		"password": "p@ss w/rd\"1\n", "user": "shop", "on": "1",
		"settings.ini": "[db]\npassword = hunter22\nuse_auth: true\n",
		"url":          "postgres://app:s3cret-pw@db/app",
		"more":         "secret = \"two; words\"\n<password>in-xml</password>\nredis://:a%2Fb%2Fc@cache",
		"word":         "time",
		"key.pem":      "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n",
	}})
	for text, want := range map[string]string{
		`login with p@ss w/rd"1 failed`:         "login with *** failed",
		`{"password":"p@ss w/rd\"1"}`:           `{"password":"***"}`,
		"GET /?p=p%40ss+w%2Frd%221":             "GET /?p=***",
		"basic cEBzcyB3L3JkIjE=":                "basic ***",
		"wrong password hunter22, 1 try, true":  "wrong password ***, 1 try, true",
		"dial with s3cret-pw":                   "dial with ***",
		"bad: MIIEvQIBADANBgkqhkiG9w0BAQEFAASC": "bad: ***",
		"two; words, in-xml, a/b/c":             "***, ***, ***",
		"user shop":                             "user ***",
	} {
		if got := mask.Hide(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if got := mask.Sparing([]string{"Deployment/shop-web"}).Hide("shop-web: hunter22, time, timeout"); got != "shop-web: ***, ***, timeout" {
		t.Errorf("with the names spared: %q", got)
	}
}
