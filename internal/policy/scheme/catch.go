package scheme

// evalCatch is (catch FALLBACK BODY...). A limit is never caught.
func evalCatch(in *Interp, operands Value, env *frame) tail {
	fallback, body := in.split(operands)
	in.Step(20)
	site := in.site
	var result Value
	failure := in.Try(func() {
		in.enter()
		result = in.run(in.sequence(body, env))
		in.leave()
	})
	in.site = site
	if failure == nil {
		return done(result)
	}
	if failure.Limit || !failure.thrown && in.MayCatch != nil && !in.MayCatch(failure) {
		panic(failure)
	}
	in.Step(200) // what a panic costs
	return tail{fallback, env}
}
