package object

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file finds the texts that look like passwords by their names, where no Secret says that they are.

var (
	secretName = regexp.MustCompile(`(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|(?:api|access|private|secret|encryption|license|licence|signing|master)[_.-]?key|_key)(?:$|[_.-])`)
	// pointerName ends a name that only says where a secret is.
	pointerName = regexp.MustCompile(`(?i)(?:name|file|path|dir|url|uri|ref|enabled|length|ttl|type|header)$|^existing`)
	// credentialInText is the password of a URL, or of an argument or a setting that is named like one.
	credentialInText = regexp.MustCompile(`://[^\s:/@]*:([^\s@/]+)@|(?i:password|passwd|secret|token|api[_-]?key)["']?[ \t]*[=:][ \t]*["']?([^\s"',;&$<{\[/][^\s"',;&]*)`)
)

func isNamedLikeSecret(name string) bool {
	return secretName.MatchString(name) && !pointerName.MatchString(name)
}

// Credentials lists what a JSON value has in fields and variables that are named like secrets, and the passwords in its texts.
func Credentials(v any) []string {
	var found []string
	if text, isText := v.(string); isText {
		for _, match := range credentialInText.FindAllStringSubmatch(text, -1) {
			found = append(found, match[1]+match[2])
		}
	}
	elements := AsList(v)
	for i, element := range elements {
		found = append(found, Credentials(element)...)
		if flag, _ := element.(string); strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && isNamedLikeSecret(flag) && i+1 < len(elements) {
			found = append(found, fmt.Sprint(elements[i+1]))
		}
	}
	mapping := AsMap(v)
	for key, value := range mapping {
		found = append(found, Credentials(value)...)
		if key == "value" {
			key = mapping.Str("name")
		}
		if text, isText := value.(string); isText && isNamedLikeSecret(key) {
			found = append(found, text)
		}
	}
	return slices.DeleteFunc(found, func(text string) bool { return text == "true" || text == "false" || strings.HasPrefix(text, Masked) })
}
