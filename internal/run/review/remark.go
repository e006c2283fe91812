package review

// Remark is a sentence, told once for all the units that it is about.
type Remark struct {
	Text  string
	Units []string
}

// Remarks gathers sentences in the order in which each first comes. The zero value is ready to use.
type Remarks struct {
	List     []Remark
	position map[string]int
}

// Add notes that the sentences hold for the unit, or with none for the whole plan.
func (r *Remarks) Add(unit string, sentences ...string) {
	if r.position == nil {
		r.position = map[string]int{}
	}
	for _, text := range sentences {
		i, known := r.position[text]
		if !known {
			i = len(r.List)
			r.position[text] = i
			r.List = append(r.List, Remark{Text: text})
		}
		units := r.List[i].Units
		isRepeated := len(units) > 0 && units[len(units)-1] == unit
		if unit != "" && !isRepeated {
			r.List[i].Units = append(r.List[i].Units, unit)
		}
	}
}
