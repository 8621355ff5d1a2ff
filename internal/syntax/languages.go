package syntax

// A language's lists are words that spaces separate, so that the table is data in the binary and costs no start-up.
type language struct {
	names    string // on fences, of files, and their extensions
	keywords string
	literals string
	regions  []region // the first that opens wins
	keys     string   // what follows the name of a setting
	anyCase  bool
	tags     bool
	diff     bool
}

// A region is a comment or a string. With no close, it runs to the end of the line.
type region struct {
	open, close string
	kind        Kind
	traits      int
}

const (
	spans      = 1 << iota // it may go on in the next line
	escapes                // a backslash hides the next character
	afterSpace             // it opens only after white space
	apart                  // it does not open within a word, as an apostrophe would
	character              // it holds one character
)

var (
	slashes      = region{"//", "", Comment, 0}
	starred      = region{"/*", "*/", Comment, spans}
	hash         = region{"#", "", Comment, afterSpace}
	dashes       = region{"--", "", Comment, 0}
	double       = region{`"`, `"`, Quoted, escapes}
	single       = region{"'", "'", Quoted, escapes}
	rawSingle    = region{"'", "'", Quoted, apart}
	char         = region{"'", "'", Quoted, escapes | character}
	tripleDouble = region{`"""`, `"""`, Quoted, escapes | spans}
	tripleSingle = region{"'''", "'''", Quoted, escapes | spans}
)

const control = "if else for while do switch case default break continue return "

var languages = [...]language{
	{
		names: "go golang", literals: "true false nil iota",
		keywords: "break case chan const continue default defer else fallthrough for func go goto if import interface map package " +
			"range return select struct switch type var",
		regions: []region{slashes, starred, double, char, {"`", "`", Quoted, spans}},
	}, {
		names: "python py pyi python3 starlark bzl", literals: "True False None",
		keywords: "and as assert async await break class continue def del elif else except finally for from global if import in is " +
			"lambda nonlocal not or pass raise return try while with yield",
		regions: []region{hash, tripleDouble, tripleSingle, double, single},
	}, {
		names: "javascript js jsx mjs cjs typescript ts tsx mts cts node", literals: "true false null undefined NaN this",
		keywords: control + "abstract as async await catch class const declare delete enum export extends finally from function implements " +
			"import in instanceof interface let namespace new of private protected public readonly static super throw try type typeof var void yield",
		regions: []region{slashes, starred, double, single, {"`", "`", Quoted, escapes | spans}},
	}, {
		names: "rust rs", literals: "true false None self",
		keywords: "as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub ref " +
			"return static struct super trait type unsafe use where while",
		regions: []region{slashes, starred, char, {`"`, `"`, Quoted, escapes | spans}},
	}, {
		names: "c h cpp c++ cc cxx hpp hh objc m cu", literals: "true false NULL nullptr this",
		keywords: control + "auto bool catch char class const constexpr define delete double endif enum extern float goto ifdef ifndef " +
			"include inline int long namespace new operator override pragma private protected public short signed sizeof static struct " +
			"template throw try typedef typename union unsigned using virtual void volatile",
		regions: []region{slashes, starred, double, char},
	}, {
		names: "java csharp c# cs dart groovy gradle", literals: "true false null this",
		keywords: control + "abstract async await bool boolean byte catch char class const double enum extends final finally float foreach " +
			"implements import in instanceof int interface internal long namespace new override package private protected public readonly " +
			"record sealed static struct super synchronized throw throws try using var virtual void",
		regions: []region{slashes, starred, tripleDouble, double, single},
	}, {
		names: "kotlin kt kts swift scala", literals: "true false null nil this self",
		keywords: control + "as async await catch class companion def defer enum extends extension finally fun func guard import in init " +
			"interface internal is let match new object override package private protocol public sealed static struct suspend throw throws " +
			"trait try val var when where",
		regions: []region{slashes, starred, tripleDouble, double, char},
	}, {
		names: "zig", literals: "true false null undefined",
		keywords: control + "and catch comptime const defer enum errdefer error fn inline or orelse pub struct test try union var",
		regions:  []region{slashes, double, char},
	}, {
		names: "ruby rb gemfile rakefile elixir ex exs", literals: "true false nil self",
		keywords: "alias and begin break case class cond def defmodule defp do else elsif end ensure fn for if import in module next not or " +
			"raise require rescue return then unless until use when while with yield",
		regions: []region{hash, tripleDouble, double, single},
	}, {
		names: "php perl pl", literals: "true false null",
		keywords: control + "as catch class const echo elseif elsif extends finally fn foreach function implements interface match my " +
			"namespace new private protected public static sub throw trait try unless use",
		regions: []region{slashes, starred, hash, double, single},
	}, {
		names: "sh bash zsh fish shell console makefile make mk", literals: "true false",
		keywords: "case do done elif else esac exit export fi for function if in local return set source then trap unset until while",
		regions:  []region{hash, double, {"'", "'", Quoted, 0}},
	}, {
		names:    "dockerfile docker containerfile",
		keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN SHELL USER VOLUME WORKDIR",
		regions:  []region{hash, double, rawSingle},
	}, {
		names: "sql sqlite postgres postgresql mysql", literals: "true false null", anyCase: true,
		keywords: "add all alter and as asc begin between by case commit create default delete desc distinct drop else end exists foreign " +
			"from group having if in index inner insert into is join key left like limit not on or order outer primary references returning " +
			"right rollback select set table then union unique update values view when where with",
		regions: []region{dashes, starred, {"'", "'", Quoted, 0}},
	}, {
		names: "lua", literals: "true false nil",
		keywords: "and break do else elseif end for function goto if in local not or repeat return then until while",
		regions:  []region{{"--[[", "]]", Comment, spans}, dashes, double, single, {"[[", "]]", Quoted, spans}},
	}, {
		names: "haskell hs elm", literals: "True False",
		keywords: "case class data deriving do else if import in instance let module newtype of then type where",
		regions:  []region{dashes, {"{-", "-}", Comment, spans}, double, char},
	}, {
		names: "proto protobuf", literals: "true false",
		keywords: "enum import map message oneof option optional package repeated reserved returns rpc service stream syntax",
		regions:  []region{slashes, starred, double},
	},
	{names: "json jsonc jsonl json5", literals: "true false null", regions: []region{slashes, starred, double}},
	{names: "yaml yml", literals: "true false null", keys: ":", regions: []region{hash, double, rawSingle}},
	{names: "toml ini cfg conf env properties hcl tf terraform", literals: "true false", keys: "=", regions: []region{hash, tripleDouble, double, rawSingle}},
	{names: "css scss less", keys: ":", regions: []region{starred, double, single}},
	{names: "html htm xml svg vue svelte", tags: true, regions: []region{{"<!--", "-->", Comment, spans}, double}},
	{names: "diff patch", diff: true},
}
