name: release
on:
  push:
    tags: ["v*"]
permissions: {contents: read}

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - name: The tag is the crate's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup update stable
      - name: Build
        run: |
          CAPILER_IMAGE=$(tr '[:upper:]' '[:lower:]' <<<"ghcr.io/$GITHUB_REPOSITORY_OWNER/capiler-controller") release/build
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions: {contents: write, packages: write}
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v5
        with: {path: built}
      - name: Join the files, and their sums
        run: |
          mkdir dist
          cp built/*/capiler* built/*/*.yaml dist
          cat built/*/SHA256SUMS >dist/SHA256SUMS
          cd dist && sha256sum --check SHA256SUMS
      - name: Push the image to where the Deployment looks for it
        run: |
          image=$(sed -n 's/^ *image: //p' dist/bootstrap-components.yaml)
          skopeo login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
          skopeo copy --all "oci-archive:$(echo dist/*.oci.tar)" "docker://$image"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
