; The lines are one program. After => stands a line's value, after !! its error.
'(1 -2.5 #xff #t #\a #\space a.b - ... (a . b) #(1)) ; => (1 -2.5 255 #t #\a #\x20 a.b - ... (a . b) #(1))
(list "\x41\101\n\.\\" #"\.\") ; => ("AA\n.\\" "\\.\\")
#| skipped |# (string-length "é") ; => 2
(list #\( #\) #\; #\") ; => (#\( #\) #\; #\")
(define (f a . rest) (list a rest))
(f 1 2 3) ; => (1 (2 3))
(apply f 1 '(2)) ; => (1 (2))
(define ((adder a) b) (+ a b))
(map (adder 1) '(1 2)) ; => (2 3)
(map + '(1 2) '(10 20 30)) ; => (11 22)
(let ((x 1)) (let ((x 2) (y x)) y)) ; => 1
(let* ((x 1) (get (lambda () x)) (x 2)) (list x (get))) ; => (2 2)
(let* ((a 1) (down (lambda (n) (if (= n 0) later (down (- n 1))))) (later 7)) (down 3)) ; => 7
(let ((x 1)) (let* ((get (lambda () x)) (x 2)) (get))) ; => 1
(letrec ((e? (lambda (n) (or (= n 0) (o? (- n 1))))) (o? (lambda (n) (and (> n 0) (e? (- n 1)))))) (e? 20001)) ; => #f
(let loop ((n 20000)) (cond ((= n 0) 'done) (else (when #t (case 1 ((1) (apply loop (list (- n 1))))))))) ; => done
(map force (do ((i 0 (+ i 1)) (l '() (cons (delay i) l))) ((= i 3) l))) ; => (2 1 0)
(define n 0)
(begin (for-each (lambda (x) (set! n (+ n x))) '(1 2)) n) ; => 3
(let () (define n 9) n) ; => 9
n ; => 3
(cond ((assoc "b" '(("a" . 1) ("b" . 2))) => cdr)) ; => 2
(cond (#f 1) ((memq 'b '(a b c)))) ; => (b c)
(case 'z ((a) 1) (else 2)) ; => 2
(list (and) (or) (if '() 1 2) (unless #f 3)) ; => (#t #f 1 3)
`(1 ,n ,@(list 2 3) #(,n) . ,n) ; => (1 3 2 3 #(3) . 3)
`(a `(b ,(c ,n))) ; => (a (quasiquote (b (unquote (c 3)))))
(macro (second form) (caddr form))
(second (car '()) 2) ; => 2
(define-macro (swap! a b) (let ((t (gensym))) `(let ((,t ,a)) (set! ,a ,b) (set! ,b ,t))))
(let ((t 1) (u 2)) (swap! t u) (list t u)) ; => (2 1)
(let ((n 5)) (list (eval 'n) (eval 'n (interaction-environment)))) ; => (5 3)
(list (defined? 'car) (defined? 'n) (defined? 'nothing)) ; => (#t #t #f)
(+ 1 (call/cc (lambda (a) (call/cc (lambda (b) (a 2))) 10))) ; => 3
(call-with-values (lambda () (values 1 2)) list) ; => (1 2)
(list (append '(1) '() '(2) 3) (reverse '(1 2)) (list-ref '(a b) 1) (length '(1))) ; => ((1 2 . 3) (2 1) b 1)
(list (eq? "a" "a") (equal? '("a" #(1)) '("a" #(1))) (list? '(1 . 2))) ; => (#f #t #f)
(list (substring "hello" 1 3) (substring "hello" 3) (string-append "a" "b")) ; => ("el" "lo" "ab")
(list (string<? "a" "b") (string-ci=? "A" "a") (char>=? #\a #\b) (<= 1 1 2) (< 1 1)) ; => (#t #t #f #t #f)
(list->string (map char-upcase (string->list "a1"))) ; => "A1"
(let ((s (make-string 2 #\a))) (string-set! s 1 #\b) s) ; => "ab"
(list (string->number "14") (string->number "1.5") (string->number "x") (number->string 255 16)) ; => (14 1.5 #f "ff")
(list (- 1) (/ 6 3) (/ 1 2) (modulo -7 2) (remainder -7 2) (max 1 2.0) (gcd 4 6) (expt 2 10)) ; => (-1 2 0.5 1 -1 2.0 2 1024)
(let ((v (make-vector 2 0))) (vector-set! v 1 'x) (vector->list v)) ; => (0 x)
(let ((car cdr)) (car '(1 2))) ; => (2)
(define (counter n) (let ((step 1)) (lambda () (set! n (+ n step)) n)))
(let ((a (counter 0)) (b (counter 10))) (a) (f 1) (b) (list (a) (b))) ; => (2 12)
(define (fib n) (f n) (if (< n 2) n (let ((a (fib (- n 1)))) (+ a (fib (- n 2))))))
(fib 10) ; => 55
(list (atom? '()) (atom? "a") (atom? '(1)) (succ 1) (pred 1) (<> 1 2) (rational? 1) (complex? 'a)) ; => (#t #t #f 2 0 #t #t #f)
(list (take '(1 2 3) 2) (drop '(1 2 3) 2) (list* 1 2 '(3)) (cons* 1 2) (acons 1 2 '())) ; => ((1 2) (3) (1 2 3) (1 . 2) ((1 . 2)))
(list (generic-member < 1 '(0 2)) (generic-assoc = 2 '((1 a) (2 b))) (generic-assoc = 3 '()) (vector-equal? #(1) #(1))) ; => ((2) (2 b) #f #t)
(list (char-ci-cmp? = #\a #\A) (internal-strcmp "a" "B" #t) (internal-strcmp "a" "B" #f)) ; => (#t -1 1)
(list (map string->atom '("1" "a" "#t")) (anyatom->string 'a symbol?) (string->anyatom "2" number?)) ; => ((1 a #t) "a" 2)
(split-string "/a:/b" ":") ; => ("/a" "/b")
(let* ((p (open-input-string "(+ 1 2) x")) (a (read p)) (b (read-char p)) (c (peek-char p)) (d (read p))) (list (eval a) b c d (eof-object? (read p)))) ; => (3 #\x20 #\x x #t)
(let ((p (open-output-string))) (write '("a\"" #\b #(1) . c) p) (display "d" p) (read (open-input-string (get-output-string p)))) ; => ("a\"" #\b #(1) . c)
(let* ((s (make-string 3 #\-)) (p (open-output-string s))) (write-char #\a p) (newline p) (close-port p) (list s (output-port? p))) ; => ("a\n-" #f)
(list (display "nowhere") (eof-object? (read)) (input-output-port? (open-input-output-string "a"))) ; => (#t #t #t)
(list (catch 1 2) (catch 1 (throw "x") 2) (catch 1 (car 0)) (catch 1 (catch (throw) (throw)))) ; => (2 1 1 1)
(call/cc (lambda (k) (catch 1 (k 2)))) ; => 2
(define-with-return (early x) (return x) 0)
(list (early 1) (head (tail (cons-stream 1 (cons-stream 2 (car 0))))) (eval 'q (make-environment (define q 3)))) ; => (1 2 3)
(cond-expand ((and srfi-0 other) 1) ((or other (not other)) 2)) ; => 2
(list (macro-expand '(second a b)) (get-closure-code f) ((make-closure '((x) x)) 1) (closure? car)) ; => (b (lambda (a . rest) (list a rest)) 1 #f)
(list (random-next) (random-next) (exp 0) (atan 0 1) (gc-verbose #f)) ; => (16807 282475249 1.0 0.0 #f)
(throw "up") ; !! 1: error: up
(list (read (open-input-string "(a\n(b"))) ; !! 7: in the string that is read: unbalanced
(let again () (catch 1 (again)) 2) ; !! 15: evaluation exceeds the recursion depth
(open-input-file "/etc/passwd") ; !! 1: unbound variable open-input-file
(car 1) ; !! 1: car: expected a pair, got 1
(list 1 nothing) ; !! 9: unbound variable nothing
(list (f)) ; !! 7: too few arguments to f
(1 2) ; !! 1: 1 is not a procedure
(substring "a" 0 2) ; !! 1: substring: 2 is out of range
(quotient 1 0) ; !! 1: quotient: division by zero
(if) ; !! 1: malformed if
(let ((1 2)) 3) ; !! 1: malformed syntax
(set! nothing 1) ; !! 1: set!: unbound variable
((call/cc (lambda (k) k)) 1) ; !! 1: a continuation cannot be resumed
'(1 . 2 3) ; !! 5: more than one element after a dot
"\xZ" ; !! 2: bad escape
