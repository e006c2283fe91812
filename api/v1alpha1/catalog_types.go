package v1alpha1

// Catalog is where the TerraDart packages are.
type Catalog struct {
	// terradart is a directory of the repository, relative to source.path; a git
	// source such as git::https://git.example.com/terradart.git?ref=v0.28.0, which
	// needs the exec capability; or a package such as pub:terradart_google@0.28.0,
	// which needs http. spec.credentials apply to both.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`!self.matches('https?://[^/]*@')`,message="must hold no credentials; use spec.credentials"
	// +optional
	TerraDart string `json:"terradart,omitempty"`

	// pubURL is the repository of Dart packages. Defaults to https://pub.dev.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`isURL(self) && self.matches('^https?://[^/?#@]+(/|$)')`,message="must be an https:// or http:// address without credentials"
	// +optional
	PubURL string `json:"pubURL,omitempty"`
}
