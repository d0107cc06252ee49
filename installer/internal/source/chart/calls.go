package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file takes over the template functions that give another result each time.

var families = map[string]generated.Family{
	"randAlphaNum": generated.Text, "randAlpha": generated.Text, "randAscii": generated.Text, "randNumeric": generated.Text, "randBytes": generated.Text,
	"uuidv4": generated.Text, "randInt": generated.Pick, "shuffle": generated.Pick,
	"genPrivateKey": generated.PrivateKey, "genCA": generated.Authority, "genCAWithKey": generated.Authority,
	"genSelfSignedCert": generated.SelfSigned, "genSelfSignedCertWithKey": generated.SelfSigned, "genSignedCert": generated.Signed, "genSignedCertWithKey": generated.Signed,
	"bcrypt": generated.PasswordHash, "htpasswd": generated.PasswordLine, "encryptAES": generated.CipherText,
}

// certificate stands in for sprig's type of the same fields, which cannot be named.
type certificate struct{ Cert, Key string }

// callID names a call within one execution of the templates.
type callID struct {
	file, function string
	// arguments is "" if they may hold generated values.
	arguments string
	count     int
}

func (id callID) String() string {
	return fmt.Sprintf("%s %s%s #%d", id.file, id.function, id.arguments, id.count)
}

// call is one call of a function that generates a value.
type call struct {
	callID
	args   []any
	origin generated.Origin
}

func (c call) family() generated.Family { return families[c.function] }

// signer is the CA that is to sign a certificate.
func (c call) signer() certificate { return c.args[4].(certificate) }

var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

// generate calls the real function, and returns its result as plain JSON.
func (c call) generate() (any, error) {
	function := reflect.ValueOf(sprigFunctions()[c.function])
	in := make([]reflect.Value, len(c.args))
	for i, arg := range c.args {
		in[i] = reflect.ValueOf(arg).Convert(function.Type().In(i))
	}
	out := function.Call(in)
	if err, _ := out[len(out)-1].Interface().(error); err != nil {
		return nil, err
	}
	return values.Stored(out[0].Interface())
}

// ownType replaces sprig's certificate with ours.
func ownType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Struct {
		return reflect.TypeFor[certificate]()
	}
	return t
}

// answers stand in for the functions that generate values, and for those that change texts.
type answers struct {
	draw   func(call) (any, error)
	change func(change) string
}

func (a answers) functions(component string, l *limits) template.FuncMap {
	at := &position{component: component, expired: &l.expired}
	funcs := at.functions()
	funcs["buildCustomCert"] = buildCertificate
	for name := range families {
		funcs[name] = a.standIn(name, at)
	}
	for name := range changers {
		funcs[name] = changerStandIn(name, a.change)
	}
	maps.Copy(funcs, l.functions())
	return funcs
}

// standIn has the signature of the real function, so that templates convert its arguments alike.
func (a answers) standIn(name string, at *position) any {
	original := reflect.TypeOf(sprigFunctions()[name])
	var in []reflect.Type
	for parameter := range original.Ins() {
		in = append(in, ownType(parameter))
	}
	returns := ownType(original.Out(0))
	signature := reflect.FuncOf(in, []reflect.Type{returns, reflect.TypeFor[error]()}, false)
	return reflect.MakeFunc(signature, func(given []reflect.Value) []reflect.Value {
		value, err := a.draw(at.file().next(name, given))
		result := reflect.New(returns)
		if err == nil {
			err = json.Unmarshal(object.JSON(value), result.Interface()) // a stored value is plain JSON
		}
		return []reflect.Value{result.Elem(), reflect.ValueOf(&err).Elem()}
	}).Interface()
}

func (f *fileRun) next(function string, given []reflect.Value) call {
	made := call{callID: callID{file: f.name, function: function}, origin: f.origin(function)}
	for _, arg := range given {
		made.args = append(made.args, arg.Interface())
	}
	if made.family() == generated.Text {
		made.arguments = fmt.Sprint(made.args)
		made.origin.Draw = function + made.arguments
	}
	f.counts[made.callID]++
	made.count = f.counts[made.callID]
	return made
}

// buildCertificate is sprig's buildCustomCert, which also takes the markers of a trace.
func buildCertificate(encodedCert, encodedKey string) (certificate, error) {
	if cert, key := object.Unbase64(encodedCert), object.Unbase64(encodedKey); isMarker(cert) || isMarker(key) {
		return certificate{Cert: cert, Key: key}, nil
	}
	built, err := call{callID: callID{function: "buildCustomCert"}, args: []any{encodedCert, encodedKey}}.generate()
	return certificate{Cert: object.AsMap(built).Str("Cert"), Key: object.AsMap(built).Str("Key")}, err
}
