package plan

import "github.com/davit/davit/installer/internal/model/object"

// Mask hides the values of the application's Secrets, as they are and as they will be.
func (p *Plan) Mask() object.Mask {
	var secrets []object.Object
	for i := range p.Steps {
		if s := &p.Steps[i]; s.ID.Traits().HoldsSecrets {
			secrets = append(secrets, s.Live, s.Manifest, s.Result.Base)
		}
	}
	return object.NewMask(secrets...)
}

// MessageMask is Mask for our own messages, in which the names of the objects have to stay.
func (p *Plan) MessageMask() object.Mask { return p.Mask().Sparing(p.Names()) }

// Names lists the words that a mask has to spare.
func (p *Plan) Names() []string {
	names := []string{p.Target().String(), p.Goal.Version, p.Goal.From, "true false"}
	for i := range p.Steps {
		names = append(names, p.Steps[i].ID.LongRef())
	}
	return names
}
