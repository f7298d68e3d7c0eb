name: capiler
description: Checks cluster manifests, shows the findings on their lines, and posts a pull request's plan.

inputs:
  args:
    description: Paths and flags for both `check` and `plan`. Quotes work as in a shell, and nothing is expanded.
    default: .
  check-args:
    description: More flags for `check`, such as --strict.
  plan-args:
    description: More flags for `plan`, such as --diff and --accept-loss.
  from-rev:
    description: The revision to plan from. The default is a pull request's base; other events then get no plan.
  archive:
    description: The path or URL of a release archive. The default is the release of this action's version.
  sha256:
    description: The archive's sum. The default is its line in the SHA256SUMS beside it.
  upload-sarif:
    description: Set it to false in a repository without code scanning.
    default: "true"

outputs:
  plan:
    description: The path of the whole plan, in Markdown.
    value: ${{ steps.review.outputs.plan }}

runs:
  using: composite
  steps:
    - id: review
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/review"'
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_CHECK_ARGS: ${{ inputs.check-args }}
        INPUT_PLAN_ARGS: ${{ inputs.plan-args }}
        INPUT_FROM_REV: ${{ inputs.from-rev }}
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_TOKEN: ${{ github.token }}
        INPUT_PULL_REQUEST: ${{ github.event.pull_request.number }}
        INPUT_ACTION_REPOSITORY: ${{ github.action_repository }}
    - if: ${{ !cancelled() && steps.review.outputs.sarif && inputs.upload-sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif }}
        category: ${{ steps.review.outputs.category }}
